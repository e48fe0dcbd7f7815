cmocka = dependency('cmocka')
rig = declare_dependency(
  link_with: [static_library('rig', 'rig.c', include_directories: src, dependencies: cmocka), cli],
  include_directories: [src, include_directories('.')],
  dependencies: [cmocka, jansson, libm, mnl, threads],
)

unit_tests = files(
  'test_counters.c',
  'test_drivers.c',
  'test_fabric.c',
  'test_managers.c',
  'test_model.c',
  'test_objects.c',
)
subdir('analysis')
subdir('export')

foreach source : unit_tests
  name = import('fs').stem(source)
  test(name, executable(name, source, dependencies: rig), timeout: 300)
endforeach
