subdir('oracle')
subdir('unit')
subdir('fuzz')

# The lab's own tools.
executable('qp-load', 'lab/qp-load.c', dependencies: [ibverbs, threads])
executable('sweep-floor', 'lab/sweep-floor.c', dependencies: ibumad)
