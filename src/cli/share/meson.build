command_sources += files('export.c', 'watch.c')
