# A runtime that exists only here, as the smallest example of one. This is all its registration:
wick_runtime(toy tests/runtimes/toy/runtime INTERPRETER tests/runtimes/toy/runtime/walk.h)

# The product must not have it, so the two sources that depend on the list are compiled again. Their objects take the
# place of those in the libraries.
wick_write_runtime_list()
wick_skeleton(${CMAKE_CURRENT_BINARY_DIR})
add_library(toy_runtimes OBJECT runtime/runtime.cpp ${PROJECT_SOURCE_DIR}/runtimes/registry.cpp)
target_link_libraries(toy_runtimes PUBLIC wick_runtimes)
target_include_directories(toy_runtimes PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
add_executable(wick_with_toy ${PROJECT_SOURCE_DIR}/cli/main.cpp ${PROJECT_SOURCE_DIR}/daemon/kernel/programs.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/bpf/sampler.skel.h)
target_link_libraries(wick_with_toy PRIVATE toy_runtimes wick_cli)

add_executable(toy programs/toy.c)
# Without wick_options, which may have the sanitizers.
target_include_directories(toy PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(toy PRIVATE -O2 -g -Wall -Wextra -Werror -fomit-frame-pointer -fno-optimize-sibling-calls)
target_link_options(toy PRIVATE -rdynamic)

wick_tests(toy toy_runtimes wick_stacks)
target_sources(toy_tests PRIVATE ../waiting_process.cpp)
add_dependencies(toy_tests toy wick_with_toy)
