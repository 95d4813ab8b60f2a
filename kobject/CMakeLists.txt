# Shared, so that the daemon and every engine see one current Activity and one Error type.
koine_sources(sources)
add_library(kobject SHARED ${sources})
target_link_libraries(kobject PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(kobject PRIVATE -ftls-model=initial-exec)
target_link_options(kobject PRIVATE LINKER:-Bsymbolic-functions)
install(TARGETS kobject LIBRARY DESTINATION lib)
