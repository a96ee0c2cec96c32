#include "daemon/jit/runtime_survey.h"

#include <fmt/core.h>

#include <filesystem>

#include "daemon/jit/jit_process.h"

namespace wick {

std::vector<Finding> survey_runtimes() {
  const auto never = std::make_shared<const std::atomic<bool>>(false);
  std::vector<std::shared_ptr<JitProcess>> processes;
  std::error_code error;
  std::filesystem::directory_iterator entry("/proc", error);
  for (; entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    std::error_code ignored;
    const std::string program = std::filesystem::read_symlink(entry->path() / "exe", ignored).filename();
    if (pid == 0 || !(program.starts_with("node") || program.starts_with("java"))) continue;
    if (const std::optional<ProcessId> id = ProcessId::of(pid))
      processes.push_back(JitProcess::start(*id, never, true));
  }
  std::vector<Finding> findings;
  for (const auto& process : processes) {
    process->await_look(std::chrono::seconds(3));
    std::ranges::move(process->findings(), std::back_inserter(findings));
  }
  std::erase_if(findings, [](const Finding& finding) { return finding.check == kLacksAttaching.name; });
  return fold_findings(findings);
}

std::vector<Finding> fold_findings(const std::vector<Finding>& findings) {
  std::vector<Finding> folded;
  for (const Finding& finding : findings) {
    if (std::ranges::count(folded, finding.check, &Finding::check) > 0) continue;
    folded.push_back(finding);
    if (const auto more = std::ranges::count(findings, finding.check, &Finding::check) - 1; more > 0)
      folded.back().state += fmt::format(", and in {} more", more);
  }
  return folded;
}

}  // namespace wick
