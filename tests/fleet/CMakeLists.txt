# Remote queries, pushing and metrics. scripts/test unpacks sshd and promtool.
wick_node_tests(fleet)
