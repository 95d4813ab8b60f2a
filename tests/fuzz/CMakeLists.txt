# Compiled in every build, so that it cannot rot. `./dev fuzz` links it with libFuzzer.
add_library(fuzz_target OBJECT parsers.cpp)
target_link_libraries(fuzz_target PRIVATE protocol)
