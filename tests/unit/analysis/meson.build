unit_tests += files(
  'test_accuracy.c',
  'test_cable_diagnosis.c',
  'test_cluster.c',
  'test_congestion_roots.c',
  'test_episodes.c',
  'test_fabric_findings.c',
  'test_gpu_evidence.c',
  'test_host_findings.c',
  'test_jobs.c',
  'test_roce.c',
)
