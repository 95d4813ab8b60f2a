find_program(NODE node REQUIRED)

file(GLOB files CONFIGURE_DEPENDS *.test.mjs)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME net/${name} COMMAND ${NODE} --test --test-force-exit --test-timeout=300000 ${file})
  set_tests_properties(net/${name} PROPERTIES TIMEOUT 600)
endforeach()

# The protocol's scenarios again, through relay.mjs.
foreach(transport IN ITEMS stdio tcp tls ipv6_lsp http https ws wss)
  add_test(NAME net/wire_over_${transport} COMMAND scenario_tests --test-case=wire_*)
  set_tests_properties(net/wire_over_${transport} PROPERTIES TIMEOUT 600
    ENVIRONMENT "KOINE_TEST_NODE=${NODE};KOINE_TEST_TRANSPORT=${transport}")
endforeach()
