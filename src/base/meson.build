base = static_library(
  'base',
  'base.c',
  'ini_text.c',
  'map.c',
  'pace.c',
  'text.c',
  'user_file.c',
  include_directories: src,
  c_args: strict,
  pic: true,
  dependencies: [threads, inih],
)
