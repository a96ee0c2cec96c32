wick_tests(parked wick_parked)
