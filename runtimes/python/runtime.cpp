// CPython 3.11 to 3.14.
#include "runtimes/runtime.h"

#include <algorithm>
#include <cstring>

#include "bpf/runtimes/python/walk.h"
#include "profile/untraced_heaps.h"
#include "runtimes/python/code.h"
#include "runtimes/python/worker/detect.h"
#include "runtimes/thread_reader.h"

namespace wick {
namespace {

using Thread = ThreadReader::Thread;

constexpr UntracedHeap kHeap{"untraced_python_heap", "[Python's allocator is not traced]",
                             "start Python with PYTHONMALLOC=malloc to see who owns its objects"};
constexpr OwnAllocator kAllocator{.mark = "PyObject_Malloc",
                                  .heap = &kHeap,
                                  .kind = OwnAllocator::Kind::kArenas,
                                  .bypasses_its_library = true};  // That is mimalloc.

// Goes through the interpreter's list once for all threads, choosing as the BPF side does.
void find_states(ThreadReader& reader, wick_python_walk& walk) {
  const std::span<Thread> threads = reader.threads();
  const auto leader = std::ranges::find_if(threads, &Thread::is_leader);
  bool is_leader_listed = false;
  uint64_t oldest = 0;
  wick_begin_threads(&walk, reader.memory(), reader.runtime().base);
  for (int step = 0; step < WICK_MAX_RUNTIME_STEPS && wick_next_thread(&walk, reader.memory()); ++step) {
    if (walk.thread != 0) oldest = walk.thread;
    const auto thread = std::ranges::find(threads, walk.thread_id, &Thread::innermost_tid);
    if (thread == threads.end()) continue;
    is_leader_listed |= thread == leader;
    if (thread->state == 0 && wick_begin_frames(&walk, reader.memory(), walk.thread))
      thread->state = walk.thread;
  }
  if (leader != threads.end() && !is_leader_listed &&
      wick_begin_forked_frames(&walk, reader.memory(), oldest, leader->stack_pointer))
    leader->state = oldest;
}

void walk_threads(ThreadReader& reader) {
  wick_python_walk walk{};
  std::memcpy(&walk.layout, reader.runtime().facts.own, sizeof(walk.layout));
  const auto describe = [&](void* room) {
    return wick_describe_code(&walk, reader.memory(), static_cast<wick_python_code*>(room));
  };
  find_states(reader, walk);
  while (const Thread* thread = reader.next_thread()) {
    if (!wick_begin_frames(&walk, reader.memory(), thread->state)) continue;
    while (reader.may_step()) {
      const wick_python_step step = wick_step_python(&walk, reader.memory(), reader.stack());
      if (step == WICK_PYTHON_END) break;
      if (step == WICK_PYTHON_FRAME) reader.append_frame(walk.code_hash, walk.instruction, describe);
    }
  }
}

bool is_named_like_python(std::string_view name) {
  return name.starts_with("python") || name.starts_with("libpython");
}

}  // namespace

Runtime python_runtime() {
  return {.module = "[python]",
          .is_named_like = is_named_like_python,
          .detect = detect_python,
          .name = [](Bytes description, Bytes,
                     uint32_t position) { return name_python_frame(description, position); },
          .loss = "python_frames",
          .walk = walk_threads,
          .starting = R"(Thread\.(_bootstrap(_inner)?|run))",
          .joining = R"(Thread\.join|_shutdown)",
          .parking =
              R"(_PySemaphore_Wait|(Condition|Event|Barrier)\.wait(_for)?|\w*Queue\.get|\w+Selector\.select)",
          // The global interpreter lock, and the callers of the standard library's handlers and jobs.
          .busy = R"(take_gil|PyEval_(RestoreThread|AcquireThread)|PyGILState_Ensure)"
                  R"(|Handle\._run|_WorkItem\.run|\w+\.do_(GET|POST|PUT|PATCH|DELETE)|BaseHandler\.run)",
          .standard_files = R"(/lib(64)?/python3[\d.]*t?/|^<frozen )",
          .package_files = "/(site|dist)-packages/",
          .allocator = &kAllocator};
}

}  // namespace wick
