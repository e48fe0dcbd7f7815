unit_tests += files('test_exports.c', 'test_recording.c', 'test_timeline.c')
