# A kernel side and a clock for tests that run the daemon's own code without root.
wick_library(test_made_up . wick_recorder wick_test_support)
target_compile_options(wick_test_made_up PRIVATE -O0)
wick_use_precompiled(wick_test_made_up test)
