file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
  string(REGEX REPLACE "^test_|\\.py$" "" name ${module})
  add_test(NAME cluster/${name} COMMAND Python3::Interpreter -B -m unittest ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cluster/${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
                       "KOINE_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/isolation")
endforeach()

add_test(NAME cluster/faults COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/faults.py 1)
set_tests_properties(cluster/faults PROPERTIES TIMEOUT 600 ENVIRONMENT
                     "KOINE_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/isolation")
