wick_tests(control wick_control)
