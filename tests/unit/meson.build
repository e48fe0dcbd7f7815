cmocka = dependency('cmocka')
lean_rig = declare_dependency(
  link_with: [static_library('rig', 'rig.c', 'sim_faults.c', include_directories: src, dependencies: cmocka), backend, sim, analysis, export, recording],
  include_directories: [src, include_directories('.')],
  dependencies: [cmocka, jansson, libm, mnl, threads],
)
rig = declare_dependency(link_with: cli, dependencies: lean_rig)

unit_tests = files(
  'test_ber.c',
  'test_capture.c',
  'test_collector.c',
  'test_concurrent_sources.c',
  'test_counters.c',
  'test_drivers.c',
  'test_ethernet.c',
  'test_ethtool_gate.c',
  'test_fabric.c',
  'test_host_phy.c',
  'test_last_run.c',
  'test_mad_gate.c',
  'test_managers.c',
  'test_model.c',
  'test_objects.c',
  'test_pacing.c',
  'test_peers.c',
  'test_permissions.c',
  'test_registers.c',
  'test_slow_reads.c',
  'test_traffic.c',
)
subdir('analysis')
subdir('export')
subdir('faults')

foreach source : unit_tests
  name = import('fs').stem('@0@'.format(source))
  test(name, executable(name, source, dependencies: [rig, ibmad]), timeout: 300)
endforeach
