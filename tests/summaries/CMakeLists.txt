wick_tests(summaries wick_web)
