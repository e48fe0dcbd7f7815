executable('reads', 'reads.c', dependencies: rig)
executable('simulator-memory', 'simulator_memory.c', dependencies: rig)
subdir('analysis')
subdir('share')
