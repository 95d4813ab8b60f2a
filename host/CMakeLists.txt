# Objects, not an archive: nothing refers to the functions that replace the C library's.
koine_sources(sources)
add_library(host OBJECT ${sources})
target_link_libraries(host PUBLIC kobject ${CMAKE_DL_LIBS})
