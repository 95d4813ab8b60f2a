find_program(NODE node REQUIRED)

add_test(NAME mcp/install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install)
set_tests_properties(mcp/install PROPERTIES FIXTURES_SETUP mcp)

file(GLOB files CONFIGURE_DEPENDS *.test.mjs)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME mcp/${name} COMMAND ${NODE} --test --test-force-exit --test-timeout=300000 ${file})
  set_tests_properties(mcp/${name} PROPERTIES FIXTURES_REQUIRED mcp TIMEOUT 600 ENVIRONMENT KOINED=$<TARGET_FILE:koined>)
endforeach()
