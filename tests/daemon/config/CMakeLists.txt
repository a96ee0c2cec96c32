wick_tests(config wick_config)
