wick_tests(bpf wick_base)
