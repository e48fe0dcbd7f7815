dl = cc.find_library('dl', required: false)

serve = static_library(
  'serve',
  'health_page.c',
  'http_server.c',
  'metrics_page.c',
  include_directories: src,
  c_args: strict,
  link_with: [feed, export],
  dependencies: [zlib, dl, microhttpd.partial_dependency(compile_args: true)],
)
