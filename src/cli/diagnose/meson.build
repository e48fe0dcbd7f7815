command_sources += files('check.c', 'diagnose.c', 'diff.c', 'route.c', 'state.c', 'thresholds.c')
