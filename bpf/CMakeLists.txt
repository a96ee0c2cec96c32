# The programs are compiled by clang and embedded in a skeleton header, bpf/sampler.skel.h in the build folder.
set(bpf_flags --target=bpf -mcpu=v3 -std=gnu17 -O2 -g -Wall -Wextra -Werror
  -I${PROJECT_SOURCE_DIR} -idirafter${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(APPEND bpf_flags -DWICK_ARM64)
endif()
if(CMAKE_SYSROOT)
  list(APPEND bpf_flags -nostdlibinc -idirafter${CMAKE_SYSROOT}/usr/include)
endif()
list(JOIN bpf_flags "\n" lines)
file(CONFIGURE OUTPUT flags.txt CONTENT "${lines}\n-I${PROJECT_BINARY_DIR}\n")  # For scripts/lint.
set(bpf_flags ${bpf_flags} PARENT_SCOPE)

# wick_skeleton(FOLDER): FOLDER/bpf/sampler.skel.h, with the runtimes of FOLDER/bpf/runtime_list.h.
function(wick_skeleton folder)
  add_custom_command(OUTPUT ${folder}/bpf/sampler.skel.h ${folder}/bpf/sampler.handles.h
    COMMAND ${BPF_CLANG} ${bpf_flags} -I${folder} -MD -MF sampler.d -MT ${folder}/bpf/sampler.skel.h
            -c ${PROJECT_SOURCE_DIR}/bpf/sampler.bpf.c -o sampler.debug.o
    COMMAND ${BPFTOOL} gen object sampler.o sampler.debug.o
    COMMAND ${BPFTOOL} gen skeleton sampler.o name sampler_bpf > sampler.skel.h
    # Its first struct alone, so that a change in the programs' code recompiles one file.
    COMMAND sed -n -e "/^#ifndef/d" -e "/^#define/d" -e "s/static inline/static/" -e p -e "/^}/q" sampler.skel.h > sampler.handles.h
    VERBATIM
    WORKING_DIRECTORY ${folder}/bpf
    DEPENDS ${PROJECT_SOURCE_DIR}/bpf/sampler.bpf.c
    DEPFILE ${folder}/bpf/sampler.d)
endfunction()

wick_skeleton(${PROJECT_BINARY_DIR})
add_library(wick_bpf INTERFACE sampler.skel.h)
target_include_directories(wick_bpf SYSTEM INTERFACE ${PROJECT_BINARY_DIR})
target_link_libraries(wick_bpf INTERFACE PkgConfig::libbpf)
