# The default comes first: the others start from it.
theme_names = ['default', 'light', 'colorblind', 'monochrome', 'nord', 'gruvbox']
theme_files = []
foreach name : theme_names
  theme_files += files('../../themes' / name + '.ini')
endforeach
embedded_themes = custom_target(
  output: 'themes.inc',
  input: theme_files,
  command: [find_program('../../scripts/embed-themes'), '@INPUT@'],
  capture: true,
)

ui = static_library(
  'ui',
  embedded_themes,
  'canvas.c',
  'dashboard.c',
  'frame.c',
  'heat.c',
  'history.c',
  'keys.c',
  'lens.c',
  'pen.c',
  'places.c',
  'prompt.c',
  'saving.c',
  'search.c',
  'summary.c',
  'terminal.c',
  'theme.c',
  'time_keys.c',
  'views/cards.c',
  'views/cluster.c',
  'views/device.c',
  'views/ends.c',
  'views/fabric.c',
  'views/health.c',
  'views/managers.c',
  'views/node.c',
  'views/objects.c',
  'views/overlays.c',
  'views/overview.c',
  'views/pages.c',
  'views/port.c',
  'views/ports.c',
  'views/processes.c',
  'widgets/box.c',
  'widgets/grid.c',
  'widgets/list.c',
  'widgets/meters.c',
  include_directories: src,
  c_args: strict,
  link_with: [feed, export],
  dependencies: [ncursesw, threads, libm],
)
