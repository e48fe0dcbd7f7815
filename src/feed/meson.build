feed = static_library(
  'feed',
  'file.c',
  'live.c',
  include_directories: src,
  c_args: strict,
  link_with: [backend, analysis, export],
  dependencies: [threads, jansson],
)
