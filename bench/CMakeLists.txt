find_package(nlohmann_json REQUIRED)

add_executable(load load.cpp)
add_executable(json_readers EXCLUDE_FROM_ALL json_readers.cpp)
target_link_libraries(json_readers PRIVATE protocol nlohmann_json::nlohmann_json)
set_target_properties(load json_readers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
