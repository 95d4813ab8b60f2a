pkg_check_modules(python REQUIRED IMPORTED_TARGET python-3.14-embed)
koine_engine(python)
target_link_libraries(engine_python PRIVATE PkgConfig::python)
