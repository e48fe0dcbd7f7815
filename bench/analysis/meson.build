executable('analysis-cost', 'cost.c', dependencies: rig)
executable('cluster-cost', 'cluster_cost.c', dependencies: rig)
