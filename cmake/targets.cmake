add_library(wick_options INTERFACE)
target_include_directories(wick_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(wick_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror -fstack-protector-strong)
target_compile_definitions(wick_options INTERFACE _GLIBCXX_ASSERTIONS)
target_link_options(wick_options INTERFACE -Wl,--as-needed,-z,relro,-z,now)

# wick_library(NAME "FOLDER;..." DEPENDENCY...): the sources in the folders, except main.cpp, as wick_NAME.
function(wick_library name folders)
  list(TRANSFORM folders APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(wick_${name} STATIC ${sources})
  target_link_libraries(wick_${name} PUBLIC wick_options ${ARGN})
  wick_use_precompiled(wick_${name} library)
endfunction()

# wick_program(NAME DEPENDENCY...): this folder's main.cpp as bin/NAME.
function(wick_program name)
  add_executable(${name} main.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()
