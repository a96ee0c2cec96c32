// A real wickd with its own folder and socket.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>

#include "tests/e2e/load.h"

namespace wick::test {

// An interval of about an hour. Windows end on multiples of theirs, and no multiple of this one is near.
std::string distant_rotation();

class Daemon {
 public:
  // `yaml` is the config without `socket` and `storage`. It must name targets. `rotate` may go on with
  // further keys of `storage`. Returns once the daemon answers.
  explicit Daemon(const std::string& yaml, const std::string& rotate = distant_rotation());

  // Starts it again after it has ended.
  void start();
  void stop();

  void write_config(const std::string& yaml, const std::string& rotate = distant_rotation()) const;
  [[nodiscard]] std::string config_file() const { return folder_ / "wickd.yaml"; }
  [[nodiscard]] std::string socket() const { return folder_ / "control.sock"; }
  [[nodiscard]] std::string directory() const { return folder_ / "store"; }
  [[nodiscard]] std::string profiles() const { return folder_ / "store/profiles"; }
  [[nodiscard]] Process& process() { return *process_; }

  Outcome wick(const Words& arguments) const;  // NOLINT(*-use-nodiscard)
  [[nodiscard]] nlohmann::json json(const Words& arguments) const;

  // Through the socket, so with the open window.
  [[nodiscard]] Recording query() const;
  [[nodiscard]] Words stored_files() const;
  [[nodiscard]] Recording stored() const;

  // The ids of its BPF links, which the kernel never uses again.
  [[nodiscard]] std::set<std::string> hooks() const;

 private:
  TempDir folder_;
  std::optional<Process> process_;
};

// Configs that limit a daemon. The test's own descendants include `wick` and `wickd`, whose debug information
// takes a second to read.
std::string own_processes();
std::string only(const Process& process);
std::string only(const std::vector<pid_t>& pids);

// The default rate, whatever it costs. An emulated machine would take it down to the floor.
inline const std::string kNotAdaptive = "sampling: {adaptive: false}\n";
inline const std::string kFast = "sampling: {frequency: " + portable_rate() + ", adaptive: false}\n";

std::string wickd_program();

}  // namespace wick::test
