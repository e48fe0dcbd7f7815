# libmicrohttpd is loaded only by `serve`.
dl = cc.find_library('dl', required: false)

feed = static_library(
  'feed',
  'connections.c',
  'endpoint.c',
  'episode_scan.c',
  'fast_demo.c',
  'file.c',
  'hosts.c',
  'launcher.c',
  'live.c',
  'metrics_page.c',
  'player.c',
  'remote.c',
  'replay.c',
  'rewind.c',
  'sampler.c',
  'serve_health.c',
  'shells.c',
  'tape.c',
  'timeline.c',
  include_directories: src,
  c_args: strict,
  link_with: [backend, sim, analysis, export],
  dependencies: [threads, jansson, zlib, dl, microhttpd.partial_dependency(compile_args: true)],
)
