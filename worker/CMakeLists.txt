koine_sources(sources)
# The daemon links this part too.
file(GLOB control CONFIGURE_DEPENDS control/*.cpp)
list(REMOVE_ITEM sources ${control})
add_library(worker_control STATIC ${control})
target_link_libraries(worker_control PUBLIC peer)

pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp>=2.6)
add_executable(koine_worker ${sources})
target_link_libraries(koine_worker PRIVATE host peer worker_control PkgConfig::SECCOMP)
set_target_properties(koine_worker PROPERTIES
  OUTPUT_NAME koine-worker RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
install(TARGETS koine_worker RUNTIME DESTINATION libexec)
