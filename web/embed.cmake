# cmake -P embed.cmake: writes bundle.cpp, from main.js and main.css in the working folder.
file(READ main.js script)
file(READ main.css style)
configure_file(${CMAKE_CURRENT_LIST_DIR}/bundle.cpp.in bundle.cpp @ONLY)
