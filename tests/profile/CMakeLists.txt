wick_tests(profile wick_analysis)
