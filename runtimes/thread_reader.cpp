#include "runtimes/thread_reader.h"

#include <algorithm>

#include "bpf/runtimes/engine/interface.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

constexpr int kMaxSteps = 100'000;  // For all threads together, as is the next.
constexpr uint64_t kMaxPeeks = 40ULL * WICK_MOST_PEEKS;

}  // namespace

ThreadReader::ThreadReader(const MappedRuntime& runtime, std::vector<Thread> threads)
    : runtime_(runtime),
      threads_(std::move(threads)),
      stacks_(std::make_unique_for_overwrite<wick_runtime_stack[]>(threads_.size())) {}

bool ThreadReader::read() {
  const Runtime* const runtime = runtime_of_kind(runtime_.facts.kind);
  // Any of the threads may have ended since it was described.
  const bool has_living = std::ranges::any_of(threads_, [this](const Thread& thread) {
    memory_.thread = thread.tid;
    char byte = 0;
    return wick_read_memory(&memory_, &byte, 1, thread.stack_pointer) != 0;
  });
  if (runtime != nullptr && runtime->walk != nullptr && has_living) runtime->walk(*this);
  return has_living;
}

const ThreadReader::Thread* ThreadReader::next_thread() {
  if (threads_read_ == threads_.size() || steps_ >= kMaxSteps || peeks_ >= kMaxPeeks) return nullptr;
  const Thread* const thread = &threads_[threads_read_++];
  last_step_ = steps_ + WICK_MAX_RUNTIME_STEPS;
  wick_clear_runtime_stack(stack());
  stack()->kind = runtime_.facts.kind;
  return thread;
}

bool ThreadReader::begin_engine_walk(wick_walker& w) {
  const Thread& thread = threads_[threads_read_ - 1];
  w.memory = &memory_;
  w.announcements = &announcements_;
  wick_begin_engine(&w.engine, &runtime_.facts, runtime_.file);
  wick_begin_engine_walk(&w.engine, thread.pid, thread.tid, thread.name.text);
  // A process that takes over the pid has its stack elsewhere.
  w.engine.mark = w.engine.process =
      wick_mix(wick_mix(wick_mix(0, runtime_.base), thread.pid), thread.stack_pointer >> 20);
  return runtime_of_kind(runtime_.facts.kind)->prepare(&w, &runtime_.facts, runtime_.base) != 0;
}

const wick_runtime_stack* ThreadReader::stack(size_t thread) const {
  return thread < threads_read_ ? &stacks_[thread] : nullptr;
}

}  // namespace wick
