// CPython 3.9 to 3.15.
#include "runtimes/runtime.h"

#include <algorithm>

#include "bpf/runtimes/python/walk.h"
#include "profile/untraced_heaps.h"
#include "runtimes/detection.h"
#include "runtimes/python/code.h"
#include "runtimes/thread_reader.h"

namespace wick {
namespace {

constexpr UntracedHeap kHeap{"untraced_python_heap", "[Python's allocator is not traced]",
                             "start Python with PYTHONMALLOC=malloc to see who owns its objects"};
constexpr OwnAllocator kAllocator{.mark = "PyObject_Malloc",
                                  .heap = &kHeap,
                                  .kind = OwnAllocator::Kind::kArenas,
                                  .bypasses_its_library = true};  // That is mimalloc.

// Goes through the interpreter's list once for all threads, choosing as the BPF side does.
void find_threads(wick_walker* w, std::span<WaitingThread> threads) {
  python_begin_threads(w);
  for (int step = 0; step < WICK_MAX_RUNTIME_STEPS && python_next_thread(w) != 0; ++step) {
    const uint64_t state = PYTHON(w)->thread;
    const auto thread =
        std::ranges::find_if(threads, [id = python_id_in(w, state)](const WaitingThread& one) {
          return python_is_id_of(id, one.thread_pointer);
        });
    if (thread != threads.end() && thread->hint == 0 && python_enter_thread(w, state) != 0)
      thread->hint = state;
  }
}

bool is_named_like_python(std::string_view name) {
  return name.starts_with("python") || name.starts_with("libpython");
}

}  // namespace

Runtime python_runtime() {
  return {.module = "[python]",
          .is_named_like = is_named_like_python,
          .detect = detect_interpreter<python_detect>,
          .name = [](Bytes description, Bytes,
                     uint32_t position) { return name_python_frame(description, position); },
          .loss = "python_frames",
          .begin_script = python_begin,
          .step_script = python_step,
          .describe = python_describe,
          .find_threads = find_threads,
          .name_version = [](uint32_t version) { return "Python " + version_text(version); },
          .starting = R"((Thread\.)?_bootstrap(_inner)?|Thread\.run)",
          .joining = R"(Thread\.join|_shutdown|_wait_for_tstate_lock)",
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
