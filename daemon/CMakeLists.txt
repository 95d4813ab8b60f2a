find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(tomlplusplus REQUIRED)

koine_sources(sources)
add_executable(koined ${sources})
target_link_libraries(koined PRIVATE host peer protocol store worker_control spdlog::spdlog CLI11::CLI11 OpenSSL::SSL
  tomlplusplus::tomlplusplus)
target_compile_definitions(koined PRIVATE KOINE_VERSION="${PROJECT_VERSION}")
install(TARGETS koined RUNTIME DESTINATION bin)
