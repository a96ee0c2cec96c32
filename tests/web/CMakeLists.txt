# The viewer in headless Chromium. scripts/test installs playwright-core.
wick_node_tests(web)
