# What `./dev sanitize` needs of a build, beyond the compiler's flags.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  return()
endif()

foreach(program koined koine_worker)
  target_sources(${program} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/options.cpp)
endforeach()
set_source_files_properties(options.cpp TARGET_DIRECTORY koined koine_worker PROPERTIES
  COMPILE_DEFINITIONS
  "KOINE_REPORTS=\"${PROJECT_BINARY_DIR}/reports\";KOINE_SUPPRESSIONS=\"${CMAKE_CURRENT_SOURCE_DIR}\"")
# Asio has fences, which TSan cannot follow, but also the mutexes that it can.
target_compile_options(koined PRIVATE -Wno-tsan)

# Ruby raises by __builtin_longjmp, which no sanitizer sees. The frames that it skips would stay poisoned for ASan, and
# stay on TSan's stack.
target_compile_options(engine_ruby PRIVATE --param=asan-stack=0 --param=tsan-instrument-func-entry-exit=0)

list(TRANSFORM engines REPLACE "^engines/" "engine_" OUTPUT_VARIABLE plugins)
# PHP runs one script at a time, and brings the daemon no thread of its own to race with.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread" OR NOT TARGET engine_php)
  list(REMOVE_ITEM plugins engine_php)
endif()
add_custom_target(sanitized)
add_dependencies(sanitized koined core_tests ${plugins})
# TSan cannot follow a process that starts threads after a fork.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  add_dependencies(sanitized koine_worker)
endif()
