#include "daemon/stacks/jit_processes.h"

#include <fmt/core.h>

#include <filesystem>

#include "runtimes/generated_code.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

// Two more drains: some runtimes write their map as they exit.
constexpr std::chrono::milliseconds kOpenAfterEnd(1500);

// A warning for each thing that living targets lack. It names the first of them, and counts the others.
std::vector<Finding> findings_of(const std::vector<std::shared_ptr<GeneratedCode>>& processes) {
  std::vector<Finding> findings;
  std::map<std::string, int, std::less<>> counts;
  for (const auto& process : processes) {
    if (!process || !process->is_target() || process->has_exited()) continue;
    const CodeMaps maps = process->maps();
    for (const Lack& lack : maps.lacks) {
      if (counts[std::string(lack.name)]++ > 0) continue;
      findings.push_back({Level::kWarning, std::string(lack.name),
                          fmt::format("missing in {}, pid {}", maps.process_name, process->pid()),
                          std::string(lack.effect), std::string(lack.fix)});
    }
  }
  for (Finding& finding : findings) {
    if (const int more = counts[finding.check] - 1; more > 0)
      finding.state += fmt::format(", and in {} more", more);
  }
  return findings;
}

}  // namespace

std::shared_ptr<GeneratedCode> JitProcesses::of(const wick_file_record& record) {
  const wick_file_key& key = record.key;
  Known& known = known_[{key.generation, key.size, key.modified_seconds}];
  if (std::shared_ptr<GeneratedCode> process = known.process.lock()) return process;
  const ProcessId id = ProcessId::of(static_cast<pid_t>(key.generation), std::chrono::nanoseconds(key.size));
  known = {.claim = descriptors_.claim(GeneratedCode::kDescriptors)};
  const std::shared_ptr<GeneratedCode> process =
      runtime_of_generated_code().watch({id, may_attach_, record.is_target != 0});
  if (known.claim) {
    process->start();
    known.process = process;
  } else {
    process->close();
  }
  return process;
}

std::vector<Finding> JitProcesses::findings() const {
  std::vector<std::shared_ptr<GeneratedCode>> processes;
  processes.reserve(known_.size());
  for (const auto& [key, known] : known_) processes.push_back(known.process.lock());
  return findings_of(processes);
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

std::vector<Finding> survey_runtimes() {
  const Runtime& runtime = runtime_of_generated_code();
  const auto never = std::make_shared<const std::atomic<bool>>(false);
  std::vector<std::shared_ptr<GeneratedCode>> processes;
  std::error_code error;
  std::filesystem::directory_iterator entry("/proc", error);
  for (; entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    std::error_code ignored;
    const std::string program = std::filesystem::read_symlink(entry->path() / "exe", ignored).filename();
    if (pid == 0 || !runtime.is_named_like(program)) continue;
    if (const std::optional<ProcessId> id = ProcessId::of(pid))
      processes.emplace_back(runtime.watch({*id, never, true}))->start();
  }
  for (const auto& process : processes) process->await_look(std::chrono::seconds(3));
  std::vector<Finding> findings = findings_of(processes);
  std::erase_if(findings, [](const Finding& finding) { return finding.check == kLacksAttaching.name; });
  return findings;
}

}  // namespace wick
