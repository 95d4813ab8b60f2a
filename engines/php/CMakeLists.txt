find_program(PHP_CONFIG php-config)
if(PHP_CONFIG)
  foreach(fact version prefix include-dir php-sapis php-binary)
    execute_process(COMMAND ${PHP_CONFIG} --${fact} OUTPUT_VARIABLE php_${fact} OUTPUT_STRIP_TRAILING_WHITESPACE)
  endforeach()
endif()
# internals.h lists what ties the engine to one minor version.
set(library ${php_prefix}/lib/libphp8.2.so)
if(NOT php_version MATCHES "^8\\.2\\." OR NOT php_php-sapis MATCHES embed OR NOT EXISTS ${library})
  message(NOTICE "Skipping the PHP engine: no php-config offers the embed library of PHP 8.2 (Debian: libphp8.2-embed, php8.2-dev)")
  return()
endif()

# The daemon loads only plugin.cpp. All that needs libphp is in backend.so, which is loaded at first use.
koine_sources(sources)
list(FILTER sources EXCLUDE REGEX "/plugin\\.cpp$")
koine_engine(php plugin.cpp)
target_compile_definitions(engine_php PRIVATE KOINE_PHP_VERSION="${php_version}")

add_library(php_backend MODULE ${sources})
target_include_directories(php_backend SYSTEM PRIVATE
  ${php_include-dir} ${php_include-dir}/main ${php_include-dir}/Zend ${php_include-dir}/TSRM)
target_compile_definitions(php_backend PRIVATE KOINE_PHP_BINARY="${php_php-binary}")
target_link_libraries(php_backend PRIVATE engine_common ${library})
set_target_properties(php_backend PROPERTIES
  PREFIX "" OUTPUT_NAME backend CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/koine/engines/php
  INSTALL_RPATH "$ORIGIN/../../..")
install(TARGETS php_backend LIBRARY DESTINATION lib/koine/engines/php)
add_dependencies(engine_php php_backend)
