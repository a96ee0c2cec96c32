# The runtimes, a line for each. runtimes/runtime.h says what one provides.
wick_runtime(python runtimes/python INTERPRETER bpf/runtimes/python/walk.h)
wick_runtime(perf_map runtimes/perf_map)
wick_runtime(hotspot runtimes/hotspot ENGINE bpf/runtimes/hotspot/step.h)
wick_runtime(v8 runtimes/v8 ENGINE bpf/runtimes/v8/step.h)
wick_runtime(ruby runtimes/ruby INTERPRETER bpf/runtimes/ruby/walk.h)
wick_runtime(php runtimes/php INTERPRETER bpf/runtimes/php/walk.h)
wick_runtime(perl runtimes/perl INTERPRETER bpf/runtimes/perl/walk.h)
wick_runtime(other_interpreters runtimes/other_interpreters)
