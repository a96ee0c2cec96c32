# What makes clang-tidy several times as fast for scripts/lint: library headers that are parsed once, and a plugin
# that keeps the checks out of them.
set(lint ${PROJECT_BINARY_DIR}/lint)
file(MAKE_DIRECTORY ${lint})

# clang refuses the result for a source whose language options differ from these.
add_custom_command(OUTPUT ${lint}/headers.pch
  COMMAND ${BPF_CLANG} -std=c++20 -O2 -pthread -fstack-protector-strong -fpch-instantiate-templates
          -D_GLIBCXX_ASSERTIONS -DFMT_SHARED -DSPDLOG_COMPILED_LIB -DSPDLOG_FMT_EXTERNAL -DSPDLOG_SHARED_LIB
          -MD -MF ${lint}/headers.d -I${PROJECT_SOURCE_DIR}
          -x c++-header ${CMAKE_CURRENT_LIST_DIR}/lint_headers.h -o ${lint}/headers.pch
  DEPENDS ${BPF_CLANG}
  DEPFILE ${lint}/headers.d)

add_custom_command(OUTPUT ${lint}/own_code_only.so
  COMMAND ${BPF_CLANG} -std=c++20 -shared -fPIC -isystem /usr/lib/llvm-19/include
          ${CMAKE_CURRENT_LIST_DIR}/own_code_only.cpp -o ${lint}/own_code_only.so
  DEPENDS ${BPF_CLANG} ${CMAKE_CURRENT_LIST_DIR}/own_code_only.cpp)

add_custom_target(wick_lint DEPENDS ${lint}/headers.pch ${lint}/own_code_only.so)
