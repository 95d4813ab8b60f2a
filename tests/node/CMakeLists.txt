find_program(NODE node REQUIRED)

add_test(NAME node/stock COMMAND ${NODE} --test --test-force-exit ${CMAKE_CURRENT_SOURCE_DIR}/stock.test.mjs)
set_tests_properties(node/stock PROPERTIES TIMEOUT 600 ENVIRONMENT KOINED=$<TARGET_FILE:koined>)
