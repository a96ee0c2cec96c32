# wick_precompile(NAME HEADER...): library_headers.h and these, compiled once as wick_NAME_headers. A target can
# share them if it has the same options.
function(wick_precompile name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
  add_library(wick_${name}_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(wick_${name}_headers PRIVATE wick_options fmt::fmt)
  target_precompile_headers(wick_${name}_headers PRIVATE ${PROJECT_SOURCE_DIR}/cmake/library_headers.h ${ARGN})
endfunction()

# wick_use_precompiled(TARGET NAME)
function(wick_use_precompiled target name)
  if(WICK_SANITIZE)
    target_precompile_headers(${target} REUSE_FROM wick_${name}_headers)
  endif()
endfunction()

wick_precompile(library)
