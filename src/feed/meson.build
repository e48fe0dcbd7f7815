feed = static_library(
  'feed',
  'live.c',
  include_directories: src,
  c_args: strict,
  link_with: [backend, analysis, export],
  dependencies: [threads],
)
