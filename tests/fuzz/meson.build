# Every build compiles the targets. Only scripts/fuzz links them, since that takes clang's libFuzzer.
fuzz_needs = [lean_rig, zstd, ibmad]
fuzz_common = static_library('fuzz', 'consume.c', 'fuzz.c', 'tamper.c', dependencies: fuzz_needs)

foreach name : ['files', 'json', 'mads', 'netlink', 'recording', 'text']
  executable(
    'fuzz-' + name,
    link_whole: static_library('fuzz-' + name, name + '.c', dependencies: fuzz_needs),
    link_with: fuzz_common,
    dependencies: fuzz_needs,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
