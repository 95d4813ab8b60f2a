pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
find_package(OpenSSL REQUIRED)

koine_sources(sources)
add_library(store STATIC ${sources})
target_link_libraries(store PUBLIC kobject PRIVATE PkgConfig::SQLITE OpenSSL::SSL)
target_include_directories(store SYSTEM PRIVATE ${BOOST_HEADERS})
