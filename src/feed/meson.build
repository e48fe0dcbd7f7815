feed = static_library(
  'feed',
  'cluster.c',
  'demo_job.c',
  'fast_demo.c',
  'live_host.c',
  'still_feed.c',
  include_directories: src,
  c_args: strict,
  link_with: [backend, sim, analysis, capture],
  dependencies: [threads],
)
