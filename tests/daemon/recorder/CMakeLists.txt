wick_tests(recorder wick_recorder)
