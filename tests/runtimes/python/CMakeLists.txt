wick_tests(python wick_stacks)
target_sources(python_tests PRIVATE ../waiting_process.cpp)
