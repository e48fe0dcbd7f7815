export = static_library(
  'export',
  'json.c',
  'output.c',
  'plain.c',
  'selection.c',
  include_directories: src,
  c_args: strict,
  link_with: [model],
  dependencies: [jansson, libm],
)
