wick_tests(kernel wick_kernel)
