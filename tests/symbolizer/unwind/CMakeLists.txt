wick_tests(unwind wick_unwind PkgConfig::libdw)
target_compile_definitions(unwind_tests PRIVATE FIXTURES="${CMAKE_CURRENT_BINARY_DIR}")

# unwind_fixture(NAME SOURCE FLAG...): programs/SOURCE, compiled and linked with exactly these flags.
function(unwind_fixture name source)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/programs/${source})
  add_custom_command(OUTPUT ${name} COMMAND ${CMAKE_C_COMPILER} ${path} -o ${name} ${ARGN}
    DEPENDS ${path} programs/function.inc VERBATIM)
  target_sources(unwind_tests PRIVATE ${name})
endfunction()

# Not looked for here, since building the programs alone must not need it.
set(with_lld -fuse-ld=lld -B/usr/lib/llvm-19/bin)

unwind_fixture(with_cfi.elf with_cfi.S -shared -nostdlib)
unwind_fixture(with_cfi_lld.elf with_cfi.S -shared -nostdlib ${with_lld})
unwind_fixture(debug_frame.elf with_cfi.S -shared -nostdlib -DDEBUG_FRAME -gz)
unwind_fixture(without_cfi.elf without_cfi.S -static -nostdlib)
unwind_fixture(hello.elf hello.c -O2)
unwind_fixture(hello_static.elf hello.c -O2 -static)
unwind_fixture(hello_lld.elf hello.c -O2 ${with_lld})
unwind_fixture(hello_lld_ibt.elf hello.c -O2 -fcf-protection ${with_lld} -Wl,-z,force-ibt,--no-warnings)
unwind_fixture(hello_huge_gap.elf hello.c -O2 -DHUGE_GAP ${with_lld})
unwind_fixture(library_with_entry.elf hello.c -O1 -shared -fPIC -nodefaultlibs -Wl,-e,0x2000,-Ttext=0x2000)
