# The build of scripts/fuzz and scripts/test --sanitize. Whatever a sanitizer finds ends the program.
option(WICK_SANITIZE "Build with ASan and UBSan, and build the fuzzers. Needs clang" OFF)
if(WICK_SANITIZE)
  target_compile_options(wick_options INTERFACE
    -fsanitize=address,undefined -fno-sanitize-recover=all -gline-tables-only)
  target_link_options(wick_options INTERFACE -fsanitize=address,undefined -fuse-ld=lld)
endif()
