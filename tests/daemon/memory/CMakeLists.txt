wick_tests(memory wick_stacks)
