# arm64's rules and step, on any machine.
wick_tests(arm64 wick_unwind wick_symbols)
target_compile_definitions(arm64_tests PRIVATE FIXTURE="${CMAKE_CURRENT_BINARY_DIR}/shapes.elf")

set(source ${CMAKE_CURRENT_SOURCE_DIR}/programs/shapes.S)
add_custom_command(OUTPUT shapes.elf
  COMMAND ${BPF_CLANG} --target=aarch64-linux-gnu -shared -nostdlib -fuse-ld=lld -Wl,-z,pac-plt,--no-warnings
          ${source} -o shapes.elf
  DEPENDS ${source} VERBATIM)
target_sources(arm64_tests PRIVATE shapes.elf)
