# Files that the first release wrote. A change that breaks these tests needs a new format version.
wick_tests(format_1 wick_cli)
wick_node_tests(format_1)
