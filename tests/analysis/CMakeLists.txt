wick_tests(analysis wick_analysis)
