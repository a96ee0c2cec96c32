wick_tests(window wick_test_made_up)
