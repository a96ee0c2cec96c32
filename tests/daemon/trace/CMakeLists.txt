wick_tests(trace wick_trace)
