find_path(BOOST_HEADERS boost/json.hpp REQUIRED)
pkg_check_modules(GMP REQUIRED IMPORTED_TARGET gmp)
find_package(OpenSSL REQUIRED)

koine_sources(sources)
add_library(protocol STATIC ${sources})
target_include_directories(protocol SYSTEM PUBLIC ${BOOST_HEADERS})
target_link_libraries(protocol PUBLIC kobject PRIVATE PkgConfig::GMP OpenSSL::Crypto)
