executable('analysis-cost', 'cost.c', dependencies: rig)
