find_program(NODE node REQUIRED)

foreach(name simple_scripts stock)
  add_test(NAME node/${name} COMMAND ${NODE} --test --test-force-exit ${CMAKE_CURRENT_SOURCE_DIR}/${name}.test.mjs)
  set_tests_properties(node/${name} PROPERTIES TIMEOUT 600 ENVIRONMENT KOINED=$<TARGET_FILE:koined>)
endforeach()
