command_sources += files('thresholds.c')
