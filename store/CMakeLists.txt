pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)

koine_sources(sources)
add_library(store STATIC ${sources})
target_link_libraries(store PUBLIC kobject PRIVATE PkgConfig::SQLITE)
