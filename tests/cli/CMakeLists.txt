wick_tests(cli wick_cli)
add_dependencies(cli_tests wick)
