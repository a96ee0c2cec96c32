# The programs are compiled by clang and embedded in a skeleton header, bpf/sampler.skel.h in the build folder.
set(flags --target=bpf -mcpu=v3 -std=gnu17 -O2 -g -Wall -Wextra -Werror
  -I${PROJECT_SOURCE_DIR} -idirafter${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(APPEND flags -DWICK_ARM64)
endif()
if(CMAKE_SYSROOT)
  list(APPEND flags -nostdlibinc -idirafter${CMAKE_SYSROOT}/usr/include)
endif()
list(JOIN flags "\n" lines)
file(CONFIGURE OUTPUT flags.txt CONTENT "${lines}\n")  # For scripts/lint.

add_custom_command(OUTPUT sampler.skel.h sampler.handles.h
  COMMAND ${BPF_CLANG} ${flags} -MD -MF sampler.d -MT ${CMAKE_CURRENT_BINARY_DIR}/sampler.skel.h
          -c ${CMAKE_CURRENT_SOURCE_DIR}/sampler.bpf.c -o sampler.debug.o
  COMMAND ${BPFTOOL} gen object sampler.o sampler.debug.o
  COMMAND ${BPFTOOL} gen skeleton sampler.o name sampler_bpf > sampler.skel.h
  # Its first struct alone, so that a change in the programs' code recompiles one file.
  COMMAND sed -n -e "/^#ifndef/d" -e "/^#define/d" -e "s/static inline/static/" -e p -e "/^}/q" sampler.skel.h > sampler.handles.h
  VERBATIM
  DEPENDS sampler.bpf.c
  DEPFILE sampler.d)

add_library(wick_bpf INTERFACE sampler.skel.h)
target_include_directories(wick_bpf SYSTEM INTERFACE ${PROJECT_BINARY_DIR})
target_link_libraries(wick_bpf INTERFACE PkgConfig::libbpf)
