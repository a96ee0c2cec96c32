wick_tests(stacks wick_stacks)
