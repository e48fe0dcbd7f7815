foreach name : ['test_host_faults', 'test_mad_faults']
  test(name, executable(name, name + '.c', dependencies: lean_rig), timeout: 300)
endforeach
