wick_tests(window wick_window)
