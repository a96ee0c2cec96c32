wick_tests(service wick_service)
