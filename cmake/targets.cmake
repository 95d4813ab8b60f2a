add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition -fno-plt)
include_directories(${PROJECT_SOURCE_DIR})

# Sets `variable` to the C++ sources in and under the current folder.
function(koine_sources variable)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS *.cpp)
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# Puts `source` at `relative` in an engine's folder, in the build tree and when installed.
function(koine_engine_file name source relative)
  set(copy ${PROJECT_BINARY_DIR}/lib/koine/engines/${name}/${relative})
  add_custom_command(OUTPUT ${copy} DEPENDS ${source} COMMAND ${CMAKE_COMMAND} -E copy ${source} ${copy} VERBATIM)
  target_sources(engine_${name} PRIVATE ${copy})
  cmake_path(GET relative PARENT_PATH folder)
  install(FILES ${copy} DESTINATION lib/koine/engines/${name}/${folder})
endfunction()

# Makes the target engine_NAME from the current folder: lib/koine/engines/NAME/engine.so, with glue/ beside it.
# Further arguments name its sources, where they are not all of the folder's.
function(koine_engine name)
  set(sources ${ARGN})
  if(NOT sources)
    koine_sources(sources)
  endif()
  add_library(engine_${name} MODULE ${sources})
  target_link_libraries(engine_${name} PRIVATE engine_common)
  # Or its calls of the standard library's templates would go through a table, to the daemon's copies.
  target_link_options(engine_${name} PRIVATE LINKER:-Bsymbolic-functions)
  set_target_properties(engine_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME engine CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/koine/engines/${name}
    INSTALL_RPATH "$ORIGIN/../../..")
  install(TARGETS engine_${name} LIBRARY DESTINATION lib/koine/engines/${name})
  file(GLOB_RECURSE glue RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS glue/*)
  list(FILTER glue EXCLUDE REGEX "__pycache__")
  foreach(file IN LISTS glue)
    koine_engine_file(${name} ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${file})
  endforeach()
endfunction()
