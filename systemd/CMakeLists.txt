# systemd looks for a bare program name only in the system's own folders, so the units get the full path.
install(CODE "set(source [[${CMAKE_CURRENT_SOURCE_DIR}]])")
install(CODE [[
  file(GLOB units RELATIVE "${source}" "${source}/*/koine*")
  foreach(unit IN LISTS units)
    file(READ "${source}/${unit}" text)
    cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
    string(REPLACE "%" "%%" program "${prefix}/bin/koined")
    string(REPLACE "ExecStart=koined" "ExecStart=\"${program}\"" text "${text}")
    file(WRITE "$ENV{DESTDIR}${prefix}/lib/systemd/${unit}" "${text}")
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${prefix}/lib/systemd/${unit}")
  endforeach()
]])
install(FILES ../examples/haproxy.cfg ../examples/koine.toml DESTINATION share/koine/examples)
