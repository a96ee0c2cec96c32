wick_tests(code wick_code)
add_dependencies(code_tests wick)

# code_program(NAME SOURCE COMPILER FLAG...): programs/SOURCE as NAME in this folder of the build.
function(code_program name source)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${output} DEPENDS programs/${source}
    COMMAND ${ARGN} -g -Wl,--build-id ${CMAKE_CURRENT_SOURCE_DIR}/programs/${source} -o ${output})
  target_sources(code_tests PRIVATE ${output})
endfunction()

set(x86_64 ${BPF_CLANG} --target=x86_64-linux-gnu -fuse-ld=lld -nostdlib -shared -fPIC)
set(arm64 ${BPF_CLANG} --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -shared -fPIC -march=armv8.2-a)
code_program(x86_64 x86_64.s ${x86_64})
code_program(arm64 arm64.s ${arm64})
code_program(gcc kernels.c gcc -O2)
code_program(gcc_split kernels.c gcc -O2 -gsplit-dwarf)
code_program(gcc_unoptimised kernels.c gcc -O0)
code_program(gcc_fixed_address kernels.c gcc -O2 -fno-pie -no-pie)
code_program(clang_x86_64 kernels.c ${x86_64} -O2 -fno-unroll-loops)
code_program(clang_arm64 kernels.c ${arm64} -O2 -fno-unroll-loops -fno-vectorize
  -mllvm -aarch64-min-jump-table-entries=4)
