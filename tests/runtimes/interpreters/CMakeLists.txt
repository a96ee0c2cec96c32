wick_tests(interpreters wick_runtimes)

add_executable(unknown_ruby programs/unknown_ruby.c)
# Without wick_options, which may have the sanitizers.
target_compile_options(unknown_ruby PRIVATE -O2 -Wall -Wextra -Werror -fno-optimize-sibling-calls)
target_link_options(unknown_ruby PRIVATE -rdynamic)
add_dependencies(interpreters_tests unknown_ruby)
