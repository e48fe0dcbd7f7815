umad_preload = shared_module(
  'umad-preload',
  'umad-preload.c',
  include_directories: src,
  c_args: strict,
  link_with: sim,
  dependencies: [ibumad, ibverbs.partial_dependency(compile_args: true)],
)

shared_library('nvidia-ml', 'nvml-stand-in.c', soversion: '1')
