# Static and hidden, so that each engine has its own copy of the state.
koine_sources(sources)
add_library(engine_common STATIC ${sources})
target_link_libraries(engine_common PUBLIC kobject)
set_target_properties(engine_common PROPERTIES CXX_VISIBILITY_PRESET hidden)
