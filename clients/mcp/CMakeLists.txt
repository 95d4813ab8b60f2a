set(libexec ${PROJECT_BINARY_DIR}/libexec/koine)

# Puts the files of `source` that match the further arguments at `relative` under libexec/koine.
function(koine_mcp_files source relative)
  list(TRANSFORM ARGN PREPEND ${source}/ OUTPUT_VARIABLE patterns)
  file(GLOB files RELATIVE ${source} CONFIGURE_DEPENDS ${patterns})
  list(TRANSFORM files PREPEND ${source}/ OUTPUT_VARIABLE sources)
  list(TRANSFORM files PREPEND ${libexec}/${relative}/ OUTPUT_VARIABLE copies)
  add_custom_command(OUTPUT ${copies} DEPENDS ${sources} WORKING_DIRECTORY ${source} COMMENT "Copying ${relative}"
    COMMAND ${CMAKE_COMMAND} -E make_directory ${libexec}/${relative}
    COMMAND cp --parents ${files} ${libexec}/${relative} VERBATIM)
  target_sources(koine_mcp PRIVATE ${copies})
  foreach(file IN LISTS files)
    cmake_path(GET file PARENT_PATH folder)
    install(FILES ${source}/${file} DESTINATION libexec/koine/${relative}/${folder})
  endforeach()
endfunction()

# Of an npm package, only the form that Node loads.
function(koine_mcp_package name)
  koine_mcp_files(${PROJECT_SOURCE_DIR}/node_modules/${name} mcp/node_modules/${name} package.json LICENSE ${ARGN})
endfunction()

add_custom_target(koine_mcp)
add_dependencies(koine koine_mcp)
koine_mcp_files(${CMAKE_CURRENT_SOURCE_DIR} mcp package.json *.js http/*.js tools/*.js)
koine_mcp_files(${PROJECT_SOURCE_DIR}/clients/js js package.json node.js src/*.js)
koine_mcp_package(@modelcontextprotocol/server dist/*.mjs dist/validators/ajv.mjs)
koine_mcp_package(@modelcontextprotocol/core dist/*.mjs)
koine_mcp_package(@modelcontextprotocol/node dist/*.mjs)
koine_mcp_package(@opentelemetry/api build/src/*.js build/src/*/*.js build/src/*/*/*.js)
koine_mcp_package(@hono/node-server dist/*.mjs)
koine_mcp_package(hono dist/helper/websocket/*.js)
koine_mcp_package(zod v4/*.js v4/classic/*.js v4/core/*.js v4/locales/*.js)
