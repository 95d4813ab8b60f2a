# Compiled in every build, so that they cannot rot. `./dev fuzz` links each with libFuzzer.
add_library(fuzz_target OBJECT link.cpp parsers.cpp)
target_link_libraries(fuzz_target PRIVATE peer protocol)
