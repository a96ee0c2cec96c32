wick_tests(cli wick_cli wick_service)
add_dependencies(cli_tests wick wickd)
