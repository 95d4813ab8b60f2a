# Builds, from the tree at RELEASE, its command, its tests of that command, and its example module.
# Its daemon and engines are left out: they take long, and may not build with today's toolchain.
cmake_minimum_required(VERSION 3.25)
file(STRINGS ${RELEASE}/CMakeLists.txt declaration REGEX "^project\\(")
string(REGEX MATCH "[0-9][0-9.]+" version "${declaration}")
project(koine_release VERSION ${version} LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-O0)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(doctest REQUIRED)
find_package(nlohmann_json REQUIRED)
cmake_path(SET today NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

add_subdirectory(${RELEASE}/clients/cli cli)
set_property(TARGET koine_common koine koine-full APPEND PROPERTY INCLUDE_DIRECTORIES ${RELEASE})

file(GLOB tests ${RELEASE}/tests/support/*.cpp ${RELEASE}/tests/daemon/cli_*.cpp ${RELEASE}/tests/daemon/modules.cpp)
list(FILTER tests EXCLUDE REGEX "/(kits|cli_install)\\.cpp$")
add_executable(daemon_tests ${tests})
target_include_directories(daemon_tests PRIVATE ${RELEASE})
target_link_libraries(daemon_tests PRIVATE doctest::doctest nlohmann_json::nlohmann_json Threads::Threads)
set_target_properties(daemon_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
# It must be the first to include doctest.
set_source_files_properties(${RELEASE}/tests/support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB module ${RELEASE}/examples/native_module/*.cpp)
add_library(checksum MODULE ${module})
target_include_directories(checksum PRIVATE ${today})
target_link_libraries(checksum PRIVATE ${today}/build/lib/libkobject.so)
set_target_properties(checksum PROPERTIES
  PREFIX "" CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples/native_module)
