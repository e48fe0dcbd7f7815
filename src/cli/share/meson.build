command_sources += files('export.c', 'hosts.c', 'process.c', 'record.c', 'replay.c', 'serve.c', 'watch.c')
