wick_tests(profile wick_profile)
