# esbuild only strips the types, so the build needs no Node.js. scripts/lint checks them.
find_program(ESBUILD esbuild REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ui/* flame/*)
set(entries ui/main.ts ui/main.css flame/flame.js flame/flame.css)
list(TRANSFORM entries PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_custom_command(OUTPUT bundle.cpp
  COMMAND ${ESBUILD} ${entries} --bundle --minify --target=es2022 --outdir=. --log-level=warning
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${sources} bundle.cpp.in embed.cmake)
add_library(wick_viewer STATIC bundle.cpp)
target_link_libraries(wick_viewer PRIVATE wick_options)

pkg_check_modules(httplib REQUIRED cpp-httplib)
wick_library(web server wick_code wick_viewer)
# The inline code of newer versions calls OpenSSL.
target_link_libraries(wick_web PRIVATE ${httplib_LIBRARIES} crypto)
set_source_files_properties(server/http_server.cpp PROPERTIES COMPILE_OPTIONS "${httplib_CFLAGS_OTHER}")
