executable('analysis-cost', 'cost.c', dependencies: rig)
executable('cluster-cost', 'cluster_cost.c', dependencies: rig)
executable('job-accuracy', 'job_accuracy.c', dependencies: rig)
executable('job-cost', 'job_cost.c', dependencies: rig)
