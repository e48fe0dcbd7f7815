serve = static_library(
  'serve',
  'health_page.c',
  microhttpd.found() ? 'http_server.c' : 'http_server_disabled.c',
  'listen_socket.c',
  'metrics_page.c',
  include_directories: src,
  c_args: strict,
  link_with: [feed, export],
  dependencies: [zlib, microhttpd],
)
