pkg_check_modules(python REQUIRED IMPORTED_TARGET python-3.14-embed)
koine_engine(python)
target_link_libraries(engine_python PRIVATE PkgConfig::python)
set_source_files_properties(internals.cpp PROPERTIES COMPILE_DEFINITIONS Py_BUILD_CORE_MODULE)
