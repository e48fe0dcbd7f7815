command_sources = []
subdir('diagnose')
subdir('share')

cli = static_library(
  'cli',
  'collection.c',
  'commands.c',
  'config.c',
  command_sources,
  'dashboard.c',
  'help.c',
  'mistakes.c',
  'parse.c',
  include_directories: src,
  c_args: strict,
  link_with: [report, feed, analysis, export, sim, ui],
  dependencies: [threads],
)
