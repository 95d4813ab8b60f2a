koine_sources(sources)
add_library(peer STATIC ${sources})
target_link_libraries(peer PUBLIC kobject)
