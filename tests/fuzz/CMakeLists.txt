# Compiled in every build, so that they cannot rot. `./dev fuzz` links each with libFuzzer.
foreach(name link parsers)
  add_library(fuzz_${name} OBJECT ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE peer protocol)
endforeach()
