file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
  string(REGEX REPLACE "^test_|\\.py$" "" name ${module})
  add_test(NAME command/${name} COMMAND Python3::Interpreter -B -m unittest ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(command/${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
                       "KOINE_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PYTHONPATH=../isolation:../cluster")
endforeach()
