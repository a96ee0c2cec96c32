wick_tests(stacks wick_test_made_up)
