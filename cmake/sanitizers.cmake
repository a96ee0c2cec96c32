# The build of scripts/fuzz and scripts/test --sanitize. Whatever a sanitizer finds ends the program.
option(WICK_SANITIZE "Build with ASan and UBSan, and build the fuzzers. Needs clang" OFF)
if(WICK_SANITIZE)
  # Warnings are g++'s job: clang has some about libstdc++ itself.
  target_compile_options(wick_options INTERFACE
    -fsanitize=address,undefined -fno-sanitize-recover=all -g1 -w)
  target_link_options(wick_options INTERFACE -fsanitize=address,undefined -fuse-ld=lld)

  add_library(wick_sanitized_sandbox OBJECT ${CMAKE_CURRENT_LIST_DIR}/sanitized_sandbox.cpp)
  target_link_libraries(wick_worker INTERFACE
    -Wl,--wrap=setrlimit,--wrap=seccomp_load $<TARGET_OBJECTS:wick_sanitized_sandbox>)
endif()
