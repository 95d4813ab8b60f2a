koine_sources(sources)
add_library(peer STATIC ${sources})
target_link_libraries(peer PUBLIC kobject)
# A program that needs only the encoding need not link the host.
set_source_files_properties(encoding.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
