command_sources += files('excerpt.c', 'export.c', 'gaps.c', 'hosts.c', 'process.c', 'record.c', 'replay.c', 'serve.c', 'watch.c')
