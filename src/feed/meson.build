# libmicrohttpd is loaded only by `serve`.
dl = cc.find_library('dl', required: false)

feed = static_library(
  'feed',
  'connections.c',
  'endpoint.c',
  'file.c',
  'follower.c',
  'hosts.c',
  'live.c',
  'player.c',
  'recording_reader.c',
  'remote.c',
  'replay.c',
  'rewind.c',
  'sampler.c',
  'span.c',
  'tape.c',
  'timeline.c',
  include_directories: src,
  c_args: strict,
  link_with: [backend, analysis, export],
  dependencies: [threads, jansson, dl, microhttpd.partial_dependency(compile_args: true)],
)
