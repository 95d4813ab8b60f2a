find_package(doctest REQUIRED)

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest)

# Makes a test program, and one CTest test of each of its source files, named FOLDER/FILE.
function(koine_test_program target)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${patterns})
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE test_main)
  # Tests are compiled far more often than they are run.
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  foreach(source IN LISTS sources)
    string(REGEX REPLACE "\\.cpp$" "" name ${source})
    if(NOT name MATCHES "^runner/")
      add_test(NAME ${name} COMMAND ${target} --source-file=*/${source})
      set_tests_properties(${name} PROPERTIES TIMEOUT 600)
    endif()
  endforeach()
endfunction()

koine_test_program(core_tests kobject protocol)
target_link_libraries(core_tests PRIVATE protocol)

find_package(nlohmann_json REQUIRED)
add_library(test_support STATIC support/client.cpp support/daemon.cpp support/ending.cpp support/kits.cpp
  support/process.cpp)
target_compile_options(test_support PRIVATE -O1)
target_link_libraries(test_support PUBLIC nlohmann_json::nlohmann_json Threads::Threads)

koine_test_program(daemon_tests daemon pairs)
koine_test_program(scenario_tests runner)
find_library(CMARK_GFM cmark-gfm REQUIRED)
target_link_libraries(daemon_tests PRIVATE test_support)
target_link_libraries(scenario_tests PRIVATE test_support ${CMARK_GFM})

file(GLOB scenarios CONFIGURE_DEPENDS scenarios/*.txt)
file(GLOB pages CONFIGURE_DEPENDS ../docs/*.md)
foreach(file IN LISTS scenarios pages)
  cmake_path(GET file STEM name)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  # What is named after an optional engine runs only where that engine is built.
  string(REGEX MATCH "^[a-z]+" area ${name})
  if(IS_DIRECTORY ${PROJECT_SOURCE_DIR}/engines/${area} AND NOT TARGET engine_${area})
    continue()
  endif()
  if(folder STREQUAL docs)
    file(STRINGS ${file} examples REGEX "^```(js|python|ruby|php)$")
    if(examples)
      add_test(NAME docs/${name} COMMAND scenario_tests --test-case=docs/${name})
    endif()
  else()
    add_test(NAME scenarios/${name} COMMAND scenario_tests --test-case=${name})
  endif()
endforeach()

add_test(NAME runner/deaths COMMAND scenario_tests "--test-case=the runner *")
add_test(NAME tools/clashes COMMAND Python3::Interpreter -B -m unittest
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tools/clashes)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
