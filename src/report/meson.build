# It shares the dashboard's heat scales.
report = static_library(
  'report',
  'html_charts.c',
  'html_escape.c',
  'html_page.c',
  'html_problems.c',
  'problems.c',
  'report_data.c',
  'phrases.c',
  'text_report.c',
  'wait_history.c',
  include_directories: src,
  c_args: strict,
  link_with: [analysis, export, ui],
)
