wick_library(base . fmt::fmt absl::flat_hash_map absl::flat_hash_set absl::strings absl::time Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS $<$<STREQUAL:$<TARGET_PROPERTY:NAME>,wick_base>:WICK_VERSION="${PROJECT_VERSION}">)

# version.cpp again, with the commit. A linker takes an object before an archive's member, so only the programs
# that ask for this one are linked again after a commit.
set(build_name ${CMAKE_CURRENT_BINARY_DIR}/build_name.h)
add_custom_target(wick_ask_git BYPRODUCTS ${build_name} COMMENT "Naming the build"
  COMMAND ${CMAKE_COMMAND} -D SOURCE=${PROJECT_SOURCE_DIR} -D RELEASE=${PROJECT_VERSION}
          -D OUTPUT=${CMAKE_CURRENT_BINARY_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/version.cmake)
add_library(wick_build_name OBJECT version.cpp)
target_link_libraries(wick_build_name PRIVATE wick_options)
target_compile_options(wick_build_name PRIVATE -include ${build_name})
add_dependencies(wick_build_name wick_ask_git)
set_target_properties(wick_build_name PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
