#include "daemon/stacks/jit_processes.h"

#include "daemon/jit/jit_process.h"
#include "daemon/jit/runtime_survey.h"

namespace wick {
namespace {

// Two more drains: some runtimes write their map as they exit.
constexpr std::chrono::milliseconds kOpenAfterEnd(1500);

}  // namespace

std::shared_ptr<JitProcess> JitProcesses::of(const wick_file_record& record) {
  const wick_file_key& key = record.key;
  Known& known = known_[{key.generation, key.size, key.modified_seconds}];
  if (std::shared_ptr<JitProcess> process = known.process.lock()) return process;
  const ProcessId id = ProcessId::of(static_cast<pid_t>(key.generation), std::chrono::nanoseconds(key.size));
  known = {.claim = descriptors_.claim(JitProcess::kDescriptors)};
  if (!known.claim) {
    const auto closed = std::make_shared<JitProcess>(id, may_attach_, false);
    closed->close();
    return closed;
  }
  const std::shared_ptr<JitProcess> process = JitProcess::start(id, may_attach_, record.is_target != 0);
  known.process = process;
  return process;
}

std::vector<Finding> JitProcesses::findings() const {
  std::vector<Finding> findings;
  for (const auto& [key, known] : known_) {
    if (const auto process = known.process.lock())
      std::ranges::move(process->findings(), std::back_inserter(findings));
  }
  return fold_findings(findings);
}

void JitProcesses::tidy(Released& released) {
  const auto now = std::chrono::steady_clock::now();
  for (auto item = known_.begin(); item != known_.end();) {
    Known& known = item->second;
    const std::shared_ptr<JitProcess> process = known.process.lock();
    if (process && !known.ended && process->has_exited()) known.ended = now;
    const bool is_over = known.ended && now - *known.ended > kOpenAfterEnd;
    if (process && is_over)
      released.emplace_back(nullptr, [process, claim = known.claim](const void*) { process->close(); });
    item = !process || is_over ? known_.erase(item) : std::next(item);
  }
}

}  // namespace wick
