# It links the host alone, so it fails to build where that needs anything of the daemon's.
add_executable(host_tests alone.cpp)
target_link_libraries(host_tests PRIVATE host doctest::doctest)
target_compile_options(host_tests PRIVATE -O0)
set_target_properties(host_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME host/alone COMMAND host_tests)
set_tests_properties(host/alone PROPERTIES TIMEOUT 120)
