find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Runs unittest in this folder with the given arguments.
function(koine_clients_test name)
  add_test(NAME clients/${name} COMMAND Python3::Interpreter -B -m unittest ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(clients/${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
                       "KOINE_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};KOINE_LIBRARY=${name}")
endfunction()

# One suite, once for each way that a program can use a library.
foreach(library python asyncio js websocket ruby)
  koine_clients_test(${library} discover --start-directory scenarios --top-level-directory .)
endforeach()

file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
  string(REGEX REPLACE "^test_|\\.py$" "" name ${module})
  koine_clients_test(${name} ${module})
endforeach()
