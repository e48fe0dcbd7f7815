remote = static_library(
  'remote',
  'connection.c',
  'connection_loop.c',
  'demo_hosts.c',
  'hosts_feed.c',
  'shell_launcher.c',
  'shell_processes.c',
  include_directories: src,
  c_args: strict,
  link_with: [recording],
  dependencies: [threads],
)
