# cmake -P embed.cmake: writes bundle.cpp, from what esbuild left in the working directory.
file(READ ui/main.js viewer_script)
file(READ ui/main.css viewer_style)
file(READ flame/flame.js flame_script)
file(READ flame/flame.css flame_style)
configure_file(${CMAKE_CURRENT_LIST_DIR}/bundle.cpp.in bundle.cpp @ONLY)
