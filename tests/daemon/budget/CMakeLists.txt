wick_tests(budget wick_budget)
