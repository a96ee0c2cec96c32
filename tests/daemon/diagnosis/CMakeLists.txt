wick_tests(diagnosis wick_diagnosis)
