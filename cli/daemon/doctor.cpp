// `wick doctor`: why anything is missing, with its effect and its fix.
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/common/hosts.h"
#include "cli/common/output.h"
#include "cli/daemon/trial.h"
#include "control/client.h"
#include "daemon/config/config.h"
#include "daemon/diagnosis/machine.h"
#include "daemon/diagnosis/rights.h"
#include "daemon/recorder/log.h"
#include "daemon/stacks/jit_processes.h"

namespace wick {
namespace {

struct Section {
  const char* key;
  const char* title;
  std::vector<Finding> findings;
};

// Only the daemon knows its own rights, which its unit may have narrowed.
std::vector<Finding> examine_daemon(const nlohmann::json& status) {
  const std::string name =
      fmt::format("{}, pid {}", status.at("wick_version").get<std::string>(), status.at("pid").dump());
  if (!status.contains("findings"))
    return {{Level::kWarning, "wickd", name, "it is older than this command, and does not report its health",
             "restart it"}};
  std::vector<Finding> findings = status.at("findings");
  if (status.at("healthy"))
    findings.insert(findings.begin(),
                    {Level::kOk, "recording",
                     fmt::format("{} samples so far, now at {} Hz", status.at("samples").dump(),
                                 status.at("frequency").dump())});
  findings.insert(findings.begin(), {Level::kOk, "wickd", name});
  return findings;
}

// `wick record` needs none. systemd removes the socket of a service that has failed.
bool expects_daemon(const std::string& socket) {
  return socket != kDefaultSocket ||
         ::access("/etc/systemd/system/multi-user.target.wants/wickd.service", F_OK) == 0;
}

std::string describe(const std::vector<Section>& sections) {
  std::string text;
  for (const Section& section : sections) {
    text += fmt::format("{}\n", section.title);
    for (const Finding& finding : section.findings) {
      text += fmt::format("  {:<8} {:<33} {}\n", name_of(finding.level), printable(finding.check),
                          printable(finding.state));
      if (!finding.effect.empty()) text += fmt::format("{:11}effect: {}\n", "", printable(finding.effect));
      if (!finding.fix.empty()) text += fmt::format("{:11}fix: {}\n", "", printable(finding.fix));
    }
  }
  return text;
}

// The exit status is 1 if any check has failed. A warning is no failure.
Result<int> run_doctor(const DaemonArguments& given) {
  if (given.daemon.address().is_remote())
    return run_remotely(given.daemon.address(), {"doctor", given.json ? "--json" : ""});
  log_to_standard_error("wick: %v");
  if (!spdlog::should_log(spdlog::level::debug))
    spdlog::set_level(spdlog::level::off);  // The findings say it.
  const Result<ControlReply> status = given.daemon.ask({{"request", "status"}});
  const std::vector<Finding> machine = examine_machine();
  const Rights rights = read_rights();
  std::vector<Finding> own = examine(rights);
  if (own.empty())
    own.push_back({Level::kOk, "rights", "no capability, sysctl or lockdown stands in the way"});
  const bool may_record = !has_failure(own);
  if (!may_record && !rights.is_root) {
    own = {{status ? Level::kWarning : Level::kFailure, "rights", "not root",
            "no `wick record`, and no trial recording", "run it with sudo"}};
  }

  std::vector<Section> sections = {{"host", "This host", machine}, {"command", "This command", own}};
  if (status) {
    sections.push_back({"daemon", "The daemon", examine_daemon(status->fields)});
  } else {
    const Level level = status.error().code == ENOENT && !expects_daemon(given.daemon.address().socket)
                            ? Level::kWarning
                            : Level::kFailure;
    sections.push_back({"daemon",
                        "The daemon",
                        {{level, "wickd", status.error().message,
                          "it does not answer, and may not be recording", status.error().fix}}});
  }
  if (std::vector<Finding> runtimes = survey_runtimes(); !runtimes.empty())
    sections.push_back({"runtimes", "Node.js and Java on this host", std::move(runtimes)});
  if (may_record && !has_failure(machine))
    sections.push_back({"trial", "A trial recording of one second", run_trial()});

  const bool has_failed = std::ranges::any_of(sections, has_failure, &Section::findings);
  nlohmann::json fields = {{"ok", !has_failed}};
  for (const Section& section : sections) fields[section.key] = section.findings;
  WICK_CHECK(given.json ? print_json(fields) : print(describe(sections)));
  return has_failed ? 1 : 0;
}

}  // namespace

Command doctor_command() {
  const auto given = std::make_shared<DaemonArguments>();
  return {.name = "doctor",
          .description = "Check the host and the daemon, and make a trial recording",
          .options = {json_option(given->json)},
          .prepare = parse_then(given, run_doctor),
          .hosts = Hosts::kEach,
          .examples = {{"Find out why samples or names are missing", "sudo wick doctor"}}};
}

}  // namespace wick
