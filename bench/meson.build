executable('reads', 'reads.c', dependencies: rig)
