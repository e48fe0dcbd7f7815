executable('reads', 'reads.c', dependencies: rig)
executable('simulator-memory', 'simulator_memory.c', dependencies: rig)
executable(
  'rdmatop-counted',
  '../src/cli/main.c',
  'count_firmware.c',
  link_args: ['-Wl,--wrap=sim_create,--wrap=_exit'],
  dependencies: rig,
)
executable(
  'rdmatop-delayed',
  '../src/cli/main.c',
  'delay_replies.c',
  link_args: ['-Wl,--wrap=sim_create,--wrap=_exit'],
  dependencies: rig,
)
subdir('analysis')
subdir('share')
