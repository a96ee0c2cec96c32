# libFuzzer targets, which scripts/fuzz runs. The ordinary build only lists their sources, for scripts/lint.

# The code under test is optimised, and tells the fuzzer where it went.
if(WICK_SANITIZE)
  set(instrumented -O1 -fsanitize=fuzzer-no-link)
  wick_precompile(fuzzed)
  target_compile_options(wick_fuzzed_headers PRIVATE ${instrumented})
  foreach(library base config control elf go profile python runtimes symbols unwind worker)
    target_compile_options(wick_${library} PRIVATE ${instrumented})
    wick_use_precompiled(wick_${library} fuzzed)
  endforeach()
endif()

# fuzz_program(NAME DEPENDENCY...): NAME.cpp as tests/fuzz/NAME, built only when asked for.
function(fuzz_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_compile_options(${name} PRIVATE ${instrumented})
  if(WICK_SANITIZE)
    wick_use_precompiled(${name} fuzzed)
  endif()
endfunction()

add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL fuzz.cpp)
target_link_libraries(fuzz_entry PUBLIC wick_options)
target_link_options(fuzz_entry INTERFACE -fsanitize=fuzzer)

fuzz_program(cfi_fuzzer fuzz_entry wick_worker)
fuzz_program(config_fuzzer fuzz_entry wick_config)
fuzz_program(jit_fuzzer fuzz_entry wick_symbols)
fuzz_program(pprof_fuzzer fuzz_entry wick_profile)
fuzz_program(python_fuzzer fuzz_entry wick_python)
fuzz_program(replies_fuzzer fuzz_entry wick_worker)
fuzz_program(requests_fuzzer fuzz_entry wick_control)
fuzz_program(store_fuzzer fuzz_entry wick_profile)
fuzz_program(symbols_fuzzer fuzz_entry wick_symbols)
fuzz_program(pprof_seed wick_profile)
fuzz_program(reply_seed wick_worker)
