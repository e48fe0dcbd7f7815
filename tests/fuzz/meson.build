# Every build compiles the targets. Only scripts/fuzz links them, since that takes clang's libFuzzer.
fuzz_needs = [rig, zstd, ibmad]
fuzz_common = static_library('fuzz', 'consume.c', 'fuzz.c', dependencies: fuzz_needs)

foreach name, helpers : {
  'capture': [],
  'files': ['tamper.c'],
  'gpus': [],
  'json': ['json_mutator.c'],
  'mads': ['tamper.c'],
  'modules': [],
  'netlink': ['tamper.c'],
  'qp_context': [],
  'recording': [],
  'registers': [],
  'state': ['json_mutator.c'],
  'text': [],
}
  executable(
    'fuzz-' + name,
    link_whole: static_library('fuzz-' + name, name + '.c', helpers, dependencies: fuzz_needs),
    link_with: fuzz_common,
    dependencies: fuzz_needs,
    link_args: ['-fsanitize=fuzzer'] + (name in ['capture', 'mads'] ? ['-Wl,--wrap=in_flight_limits_wait'] : []),
    build_by_default: false,
  )
endforeach
