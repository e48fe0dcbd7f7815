# It shares the dashboard's heat scales.
report = static_library(
  'report',
  'charts.c',
  'html.c',
  'page.c',
  'page_problems.c',
  'port_history.c',
  'problems.c',
  'review.c',
  'text.c',
  'wording.c',
  include_directories: src,
  c_args: strict,
  link_with: [analysis, export, ui],
)
