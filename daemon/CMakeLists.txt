find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)

koine_sources(sources)
add_executable(koined ${sources})
target_link_libraries(koined PRIVATE protocol spdlog::spdlog CLI11::CLI11 ${CMAKE_DL_LIBS})
target_compile_definitions(koined PRIVATE KOINE_VERSION="${PROJECT_VERSION}")
install(TARGETS koined RUNTIME DESTINATION bin)
