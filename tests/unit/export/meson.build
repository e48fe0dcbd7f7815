unit_tests += files('test_exports.c', 'test_recording.c', 'test_timeline.c')

# For tests/system/test_flight_recorder.py.
shared_module('clock-step', 'clock-step.c', c_args: strict)
