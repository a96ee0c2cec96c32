wick_tests(locate wick_locate)
