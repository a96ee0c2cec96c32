#include "runtimes/thread_reader.h"

#include <algorithm>
#include <cstring>

#include "bpf/runtimes/engine/interface.h"
#include "bpf/runtimes/interpreter/interface.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

constexpr int kMaxSteps = 100'000;  // For all threads together, as is the next.
constexpr uint64_t kMaxPeeks = 40ULL * WICK_MOST_PEEKS;

}  // namespace

ThreadReader::ThreadReader(const MappedRuntime& runtime, std::vector<WaitingThread> threads)
    : runtime_(runtime),
      threads_(std::move(threads)),
      stacks_(std::make_unique_for_overwrite<wick_runtime_stack[]>(threads_.size())) {}

bool ThreadReader::read() {
  const Runtime* const runtime = runtime_of_kind(runtime_.facts.kind);
  // Any of the threads may have ended since it was described.
  const bool has_living = std::ranges::any_of(threads_, [this](const WaitingThread& thread) {
    memory_.thread = thread.tid;
    char byte = 0;
    return wick_read_memory(&memory_, &byte, 1, thread.stack_pointer) != 0;
  });
  if (runtime != nullptr && runtime->step_script != nullptr && has_living) take_script_frames(*runtime);
  return has_living;
}

// As walk_runtime() in BPF.
void ThreadReader::take_script_frames(const Runtime& runtime) {
  wick_interpreter_facts facts;
  std::memcpy(&facts, &runtime_.facts, sizeof(facts));
  wick_walker w;  // Only what is used gets touched.
  w.memory = &memory_;
  std::memset(&w.script, 0, offsetof(wick_script_walk, record));
  w.script.base = runtime_.base;
  std::ranges::copy(facts.own, w.script.facts);
  w.script.is_thread_hint_sure = runtime.find_threads != nullptr ? 1 : 0;
  if (runtime.find_threads != nullptr) runtime.find_threads(&w, threads_);
  while (const WaitingThread* thread = next_thread()) {
    w.script.thread_pointer = thread->thread_pointer;
    w.script.thread_hint = thread->hint;
    wick_runtime_stack& taken = w.taken.stack;
    wick_clear_runtime_stack(&taken);
    wick_begin_script_stack(&taken, &facts, &runtime_.code);
    for (int step = runtime.begin_script(&w) != 0 ? WICK_SCRIPT_NO_FRAME : WICK_SCRIPT_END;
         step != WICK_SCRIPT_END && may_step();) {
      step = runtime.step_script(&w);
      if (step == WICK_SCRIPT_FRAME) append_script_frame(runtime, w);
    }
    wick_end_script_stack(&taken);
    std::memcpy(stack(), &taken, offsetof(wick_runtime_stack, words) + taken.count * sizeof(*taken.words));
  }
}

void ThreadReader::append_script_frame(const Runtime& runtime, wick_walker& w) {
  const uint64_t code = wick_code_frame(runtime_.facts.kind, w.script.hash);
  if (wick_code_record* record = announcements_.room_for(WICK_RECORD_CODE, code, memory_.thread)) {
    w.script.record.size = 0;
    const size_t size = runtime.describe(&w) != 0 ? w.script.record.size : 0;
    std::memcpy(record->description, w.script.record.description, size);
    announcements_.keep(size);
  }
  wick_append_runtime_frame(&w.taken.stack, code, w.script.position, announcements_.has(code) ? 1 : 0);
}

const WaitingThread* ThreadReader::next_thread() {
  if (threads_read_ == threads_.size() || steps_ >= kMaxSteps || peeks_ >= kMaxPeeks) return nullptr;
  const WaitingThread* const thread = &threads_[threads_read_++];
  last_step_ = steps_ + WICK_MAX_RUNTIME_STEPS;
  wick_clear_runtime_stack(stack());
  stack()->kind = runtime_.facts.kind;
  return thread;
}

bool ThreadReader::begin_engine_walk(wick_walker& w) {
  const WaitingThread& thread = threads_[threads_read_ - 1];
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
