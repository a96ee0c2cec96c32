# The programs of a release, in portable/tree/: the ordinary build's objects, linked once more. Every library is linked
# in but glibc, and for that the linker is shown Debian 11's, so they use no newer symbol. libraries.sh fills
# portable/root/ first.
set(root ${PROJECT_BINARY_DIR}/portable/root)
set(tree ${PROJECT_BINARY_DIR}/portable/tree)
set(old_libc ${root}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})

add_library(wick_newer_libc OBJECT EXCLUDE_FROM_ALL newer_libc.cpp)
target_link_libraries(wick_newer_libc PRIVATE wick_options)
set_target_properties(wick_newer_libc PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
add_custom_target(wick_portable)

# wick_portable(FILE OBJECTS ... LIBRARIES ... OPTIONS ...): links FILE, below the tree. A library is a path or a name.
function(wick_portable file)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "OBJECTS;LIBRARIES;OPTIONS")
  list(TRANSFORM given_LIBRARIES REPLACE "^([^/$].*)" "-l:lib\\1.a")
  cmake_path(GET file PARENT_PATH folder)
  set(inputs ${given_OBJECTS} ${given_LIBRARIES} $<TARGET_OBJECTS:wick_newer_libc>)
  list(FILTER inputs EXCLUDE REGEX "^-")
  add_custom_command(OUTPUT ${tree}/${file} COMMAND_EXPAND_LISTS VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${tree}/${folder}
    COMMAND ${CMAKE_CXX_COMPILER} -o ${tree}/${file} --sysroot=${root} -B${old_libc} -L${root}/lib -L${old_libc}
            -L${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} -static-libstdc++ -static-libgcc
            # Symbol tables stay, so that Wick's own functions have names in the host's profile.
            -Wl,--as-needed,--gc-sections,--strip-debug,--no-undefined,-z,relro,-z,now ${given_OPTIONS}
            ${given_OBJECTS} $<TARGET_OBJECTS:wick_newer_libc> -Wl,--start-group ${given_LIBRARIES} -Wl,--end-group
            -lpthread -ldl -lrt
    DEPENDS ${inputs} ${root}/versions)
  target_sources(wick_portable PRIVATE ${tree}/${file})
endfunction()

# wick_archives(TARGET): adds Wick's own libraries that it links, directly or not, to `archives`.
function(wick_archives target)
  get_target_property(linked ${target} LINK_LIBRARIES)
  list(FILTER linked INCLUDE REGEX ^wick_)
  foreach(library ${linked})
    get_target_property(type ${library} TYPE)
    if(type STREQUAL STATIC_LIBRARY AND NOT $<TARGET_FILE:${library}> IN_LIST archives)
      list(APPEND archives $<TARGET_FILE:${library}>)
      wick_archives(${library})
    endif()
  endforeach()
  set(archives ${archives} PARENT_SCOPE)
endfunction()

file(GLOB abseil ${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libabsl_*.a)
set(wickd_libraries ${abseil} bpf bz2 deflate dw elf fmt iberty lzma re2 seccomp spdlog yaml-cpp z zstd Zycore Zydis)
set(wick_libraries ${wickd_libraries} brotlicommon brotlidec brotlienc crypto httplib ssl zip)
foreach(program wick wickd)
  set(archives)
  wick_archives(${program})
  # The path makes dlopen prefer the libraries below.
  wick_portable(bin/${program} OBJECTS $<TARGET_OBJECTS:${program}> $<TARGET_OBJECTS:wick_build_name>
    LIBRARIES ${archives} ${${program}_libraries} OPTIONS -Wl,-rpath,$ORIGIN/../lib/wick)
endforeach()

get_target_property(llvm wick_disassembler LINK_LIBRARIES)
list(FILTER llvm INCLUDE REGEX "\\.a$")
wick_portable(lib/wick/disassembler.so OBJECTS $<TARGET_OBJECTS:wick_disassembler> LIBRARIES ${llvm} z zstd
  OPTIONS -shared -Wl,--exclude-libs,ALL,--strip-all)

# The programs load these two when they need them.
file(CONFIGURE OUTPUT curl.exports CONTENT "{ global: curl_*; local: *; };\n")
wick_portable(lib/wick/libcurl.so.4 OBJECTS -Wl,--whole-archive -l:libcurl.a -Wl,--no-whole-archive
  LIBRARIES ssl crypto z OPTIONS -shared -Wl,--strip-all,--version-script=curl.exports)
set(libpfm ${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libpfm.so.4)
add_custom_command(OUTPUT ${tree}/lib/wick/libpfm.so.4 DEPENDS ${libpfm}
  COMMAND install -D ${libpfm} ${tree}/lib/wick/libpfm.so.4)
target_sources(wick_portable PRIVATE ${tree}/lib/wick/libpfm.so.4)
