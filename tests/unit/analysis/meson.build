unit_tests += files('test_accuracy.c')
