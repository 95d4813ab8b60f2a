find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_path(BEAST_INCLUDE_DIR boost/beast.hpp REQUIRED)
pkg_check_modules(LIBEDIT REQUIRED IMPORTED_TARGET libedit)
find_library(CMARK_ARCHIVE libcmark-gfm.a REQUIRED)
find_path(CMARK_INCLUDE_DIR cmark-gfm.h REQUIRED)

file(GLOB common CONFIGURE_DEPENDS *.cpp base/*.cpp copy/*.cpp interpreter/*.cpp link/*.cpp rpc/*.cpp run/*.cpp
  types/*.cpp)
list(REMOVE_ITEM common ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(koine_common STATIC ${common})
target_include_directories(koine_common SYSTEM PRIVATE ${CMARK_INCLUDE_DIR})
target_link_libraries(koine_common PUBLIC nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11 ${CMARK_ARCHIVE})
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS KOINE_VERSION="${PROJECT_VERSION}")
cmake_path(GET Python3_EXECUTABLE PARENT_PATH toolchain_programs)
set_source_files_properties(interpreter/stock.cpp PROPERTIES
  COMPILE_DEFINITIONS KOINE_TOOLCHAIN_PROGRAMS="${toolchain_programs}")

# Loading shared libraries would be most of a quick command's time. So `koine` needs only the C library, and
# hands over to `koine-full` for what needs OpenSSL or libedit.
add_executable(koine main.cpp)
target_link_libraries(koine PRIVATE koine_common)
target_link_options(koine PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed LINKER:--exclude-libs,ALL)
set_target_properties(koine PROPERTIES INSTALL_RPATH "" BUILD_WITH_INSTALL_RPATH ON)
# The compiler adds its own folder to the search path, where the loader would try twenty names in vain.
file(CONFIGURE OUTPUT remove_rpath.cmake CONTENT [[file(RPATH_REMOVE FILE ${program})]] @ONLY)
add_custom_command(TARGET koine POST_BUILD
  COMMAND ${CMAKE_COMMAND} -Dprogram=$<TARGET_FILE:koine> -P remove_rpath.cmake VERBATIM)
install(TARGETS koine RUNTIME DESTINATION bin)

file(GLOB full CONFIGURE_DEPENDS full/*.cpp)
add_executable(koine-full ${full})
target_include_directories(koine-full SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})
target_link_libraries(koine-full PRIVATE koine_common OpenSSL::SSL PkgConfig::LIBEDIT Threads::Threads)
set_target_properties(koine-full PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/koine INSTALL_RPATH "$ORIGIN/.." BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS koine-full RUNTIME DESTINATION lib/koine)
add_dependencies(koine koine-full)
