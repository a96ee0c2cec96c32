# The runtimes, a line for each. runtimes/runtime.h says what one provides.
wick_runtime(python runtimes/python INTERPRETER bpf/runtimes/python/runtime.bpf.h)
wick_runtime(perf_map runtimes/perf_map)
wick_runtime(hotspot runtimes/hotspot ENGINE bpf/runtimes/hotspot/step.h)
wick_runtime(v8 runtimes/v8 ENGINE bpf/runtimes/v8/step.h)
