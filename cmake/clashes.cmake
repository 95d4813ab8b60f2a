# Fails the build where two files define a type of one name.
list(TRANSFORM parts APPEND "/*.h" OUTPUT_VARIABLE headers)
list(TRANSFORM parts APPEND "/*.cpp" OUTPUT_VARIABLE bodies)
file(GLOB_RECURSE code CONFIGURE_DEPENDS ${headers} ${bodies})
set(finder ${PROJECT_SOURCE_DIR}/tools/clashes/clashes.py)
add_custom_command(OUTPUT clashes.checked DEPENDS ${finder} ${code} COMMENT "Looking for types of one name" VERBATIM
  COMMAND Python3::Interpreter ${finder} ${code}
  COMMAND ${CMAKE_COMMAND} -E touch clashes.checked)
add_custom_target(clashes ALL DEPENDS clashes.checked)
add_dependencies(programs clashes)
