#include "daemon/stacks/jit_processes.h"

#include "runtimes/generated_code.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

// Two more drains: some runtimes write their map as they exit.
constexpr std::chrono::milliseconds kOpenAfterEnd(1500);

}  // namespace

std::shared_ptr<GeneratedCode> JitProcesses::of(const wick_file_record& record) {
  const wick_file_key& key = record.key;
  Known& known = known_[{key.generation, key.size, key.modified_seconds}];
  if (std::shared_ptr<GeneratedCode> process = known.process.lock()) return process;
  const ProcessId id = ProcessId::of(static_cast<pid_t>(key.generation), std::chrono::nanoseconds(key.size));
  known = {.claim = descriptors_.claim(GeneratedCode::kDescriptors)};
  const std::shared_ptr<GeneratedCode> process = runtime_of_generated_code().watch(id);
  if (known.claim) {
    process->start();
    known.process = process;
  } else {
    process->close();
  }
  return process;
}

void JitProcesses::tidy(Released& released) {
  const auto now = std::chrono::steady_clock::now();
  for (auto item = known_.begin(); item != known_.end();) {
    Known& known = item->second;
    const std::shared_ptr<GeneratedCode> process = known.process.lock();
    if (process && !known.ended && process->has_exited()) known.ended = now;
    const bool is_over = known.ended && now - *known.ended > kOpenAfterEnd;
    if (process && is_over)
      released.emplace_back(nullptr, [process, claim = known.claim](const void*) { process->close(); });
    item = !process || is_over ? known_.erase(item) : std::next(item);
  }
}

}  // namespace wick
