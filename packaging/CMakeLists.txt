if(NOT TARGET koine OR NOT TARGET koined)
  return()
endif()

# Keeps what a command prints as share/`relative`, in the build tree and when installed.
function(koine_printed_file relative)
  set(file ${PROJECT_BINARY_DIR}/share/${relative})
  cmake_path(GET relative PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  add_custom_command(OUTPUT ${file} COMMAND ${ARGN} > ${file} DEPENDS koine koined manual.py VERBATIM)
  target_sources(printed_files PRIVATE ${file})
  install(FILES ${file} DESTINATION share/${folder})
endfunction()

add_custom_target(printed_files ALL)
set(manual Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/manual.py ${PROJECT_VERSION})
koine_printed_file(man/man1/koine.1 ${manual} $<TARGET_FILE:koine> "run code in the Koine daemon" koined)
koine_printed_file(man/man1/koined.1 ${manual} $<TARGET_FILE:koined> "host Node.js, CPython and Ruby in one process" koine)
koine_printed_file(bash-completion/completions/koine koine completions bash)
koine_printed_file(zsh/site-functions/_koine koine completions zsh)
koine_printed_file(fish/vendor_completions.d/koine.fish koine completions fish)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/koine)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/koine)
install(FILES ${PROJECT_SOURCE_DIR}/examples/release_report.md DESTINATION share/koine/examples)

# All that `cmake --install` needs, without the tests and benchmarks.
add_custom_target(installable)
add_dependencies(installable programs printed_files)
