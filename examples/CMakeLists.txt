add_library(example_native_module MODULE native_module/checksum.cpp)
target_link_libraries(example_native_module PRIVATE kobject)
set_target_properties(example_native_module PROPERTIES
  PREFIX "" OUTPUT_NAME checksum CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/native_module)
