wick_tests(base wick_base)
