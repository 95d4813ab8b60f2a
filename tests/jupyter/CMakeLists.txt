# Jupyter's own tools come with the packages of tests/libraries/.
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
  string(REGEX REPLACE "^test_|\\.py$" "" name ${module})
  add_test(NAME jupyter/${name} COMMAND ${CMAKE_COMMAND} -E env KOINE_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
           ${PROJECT_SOURCE_DIR}/build-libraries/conda/bin/python -B -m unittest ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(jupyter/${name} PROPERTIES FIXTURES_REQUIRED libraries TIMEOUT 600)
endforeach()
