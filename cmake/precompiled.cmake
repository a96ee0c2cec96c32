# Precompiled library headers, which take about two fifths off a build from nothing.

# -pthread would set re2's users apart from the headers, and glibc has not needed it since 2.34.
set_property(TARGET PkgConfig::re2 PROPERTY INTERFACE_COMPILE_OPTIONS)

# wick_precompile(NAME HEADER...): library_headers.h and these, compiled once as wick_NAME_headers. A target can
# share them if it has the same options.
function(wick_precompile name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
  add_library(wick_${name}_headers OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(wick_${name}_headers PRIVATE wick_options fmt::fmt)
  target_precompile_headers(wick_${name}_headers PRIVATE ${PROJECT_SOURCE_DIR}/cmake/library_headers.h ${ARGN})
endfunction()

# wick_use_precompiled(TARGET NAME)
function(wick_use_precompiled target name)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_precompile_headers(${target} REUSE_FROM wick_${name}_headers)
endfunction()

wick_precompile(library)
