command_sources += files(
  'check.c',
  'check_text.c',
  'diagnose.c',
  'diff.c',
  'patterns.c',
  'report.c',
  'route.c',
  'state.c',
  'thresholds.c',
)
