wick_tests(import wick_import)
