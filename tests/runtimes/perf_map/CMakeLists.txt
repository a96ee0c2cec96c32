wick_tests(perf_map wick_runtimes)
