wick_tests(symbols wick_symbols)

# symbols_program(NAME SOURCE COMPILER FLAG...): programs/SOURCE as NAME in this folder of the build. The source's
# path is relative, as most build systems pass it.
function(symbols_program name source)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${output} COMMAND ${ARGN} programs/${source} -o ${output}
    DEPENDS programs/${source} programs/sample.h WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  target_sources(symbols_tests PRIVATE ${output})
endfunction()

set(gcc gcc -O2 -fno-exceptions)
set(clang ${BPF_CLANG} -O2 -fno-exceptions)
symbols_program(gcc_dwarf5 sample.cpp ${gcc} -gdwarf-5)
symbols_program(gcc_dwarf4 sample.cpp ${gcc} -gdwarf-4 -no-pie)
symbols_program(gcc_unoptimised sample.cpp ${gcc} -g -O0)
symbols_program(gcc_lto sample.cpp ${gcc} -g -flto)
symbols_program(gcc_gc_sections sample.cpp ${gcc} -g -ffunction-sections -Wl,--gc-sections)
symbols_program(gcc_split_plt sample.cpp ${gcc} -fcf-protection -Wl,-z,ibtplt)
symbols_program(gcc_static sample.cpp ${gcc} -static)
symbols_program(clang_dwarf5 sample.cpp ${clang} -gdwarf-5)
symbols_program(clang_dwarf4 sample.cpp ${clang} -gdwarf-4)
symbols_program(clang_lto_lld sample.cpp ${clang} -g -flto -fuse-ld=lld)
symbols_program(gcc_split4 sample.cpp ${gcc} -gdwarf-4 -gsplit-dwarf)
symbols_program(gcc_split5 sample.cpp ${gcc} -gdwarf-5 -gsplit-dwarf)
symbols_program(clang_split4 sample.cpp ${clang} -gdwarf-4 -gsplit-dwarf)
symbols_program(clang_split5 sample.cpp ${clang} -gdwarf-5 -gsplit-dwarf)
symbols_program(assembly symbols.s gcc -shared -nostdlib)
