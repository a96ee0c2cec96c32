# The runtimes, a line for each. runtimes/runtime.h says what one provides.
wick_runtime(python runtimes/python bpf/runtimes/python/runtime.bpf.h)
wick_runtime(perf_map runtimes/perf_map)
