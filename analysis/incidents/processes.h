// The lives of processes over any number of profiles: starts, sizes, exits, kills and deploys.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/query/workloads.h"
#include "analysis/reports/report.h"

namespace wick {

struct Size {
  TimeSpan span;
  int64_t bytes = 0;
};

// Numbers are 0 where they are not known.
struct Process {
  std::string host;
  int64_t pid = 0;
  int64_t ppid = 0;
  std::string comm;  // The last that it had, like the next five.
  std::string exe;
  std::string unit;  // Or the container.
  ContainerLabels container;
  std::string cgroup;
  std::string build_id;
  WallTime started;
  WallTime last_seen;
  std::optional<WallTime> ended;
  std::optional<int64_t> exit_code;
  int64_t signal = 0;
  bool is_oom = false;
  std::string sender;  // Of the signal.
  int64_t sender_pid = 0;
  int64_t peak_rss = 0;
  int64_t last_rss = 0;
  int64_t memory_limit = 0;
  int64_t memory_used = 0;  // By the cgroup that has that limit.
  bool is_running = false;  // At the end of what was read.
  std::vector<Size> sizes;  // In order, if they were asked for.

  // " in shop/web-0/app", if its container has a name.
  [[nodiscard]] std::string place_text() const;
  // "was killed by SIGTERM from bash (812)". Empty if it is running.
  [[nodiscard]] std::string ending_text() const;
  // "with its cgroup at 500 MiB of a limit of 512 MiB". There must be a limit.
  [[nodiscard]] std::string limit_text() const;
  [[nodiscard]] bool has_crashed() const;
};

// More lives than this of one name, each shorter than a second, are a storm.
inline constexpr int64_t kMostBriefLives = 20;

// The many short lives of one program.
struct Storm {
  std::string host;
  std::string comm;
  int64_t ppid = 0;  // 0 if they had several parents.
  TimeSpan span;
  int64_t exits = 0;
  int64_t failed = 0;  // By a signal, or with a code other than 0.
};

// A restart with another build id.
struct Deploy {
  std::string host;
  std::string comm;
  std::string exe;
  std::string unit;
  WallTime stopped;  // The old process, which may be later than the next.
  WallTime started;
  int64_t old_pid = 0;
  int64_t pid = 0;
  std::string old_build_id;
  std::string build_id;
};

struct ProcessTable {
  Summary summary;
  std::vector<Process> processes;  // All that were seen, in the order of their starts.
  std::vector<Storm> storms;
  std::vector<Deploy> deploys;
  size_t without_record = 0;  // Profiles that have no such rows.
  bool has_several_hosts = false;
};

class Processes {
 public:
  explicit Processes(bool keeps_sizes = false) : keeps_sizes_(keeps_sizes) {}

  // For Input::visit_processes.
  Result<> add(const Profile& profile);

  ProcessTable table() &&;

 private:
  using Key = std::tuple<std::string, int64_t, WallTime>;
  struct Brief {
    Storm storm;
    bool has_sums = false;
    std::vector<Process> listed;  // While they are few.
  };

  std::map<Key, Process>::iterator find_or_add(const Profile& profile, const Sample& row);
  [[nodiscard]] int64_t cgroup_use(const Process& process) const;
  void add_size(const Profile& profile, const Sample& row, int64_t bytes);
  void add_exit(const Profile& profile, const Sample& row);
  Brief& add_to_storm(const Profile& profile, const Sample& row, int64_t exits);
  void add_build_ids(const Profile& profile);

  bool keeps_sizes_;
  std::map<Key, Process> processes_;
  std::map<std::pair<std::string, std::string>, Brief> briefs_;  // By host and name.
  std::map<std::string, WallTime> ends_;                         // By host.
  // The last, by host and limit, and then by path.
  std::map<std::pair<std::string, int64_t>, std::map<std::string, Size>> cgroups_;
  ProcessTable table_;
};

// Unless `has_all`, without those that neither started nor ended in the range.
Result<Report<ProcessTable>> read_processes(Input input, bool has_all);

// "SIGKILL", or "signal 40".
std::string signal_name(int64_t signal);

nlohmann::json processes_json(const Report<ProcessTable>& report);

// For a chart: [{pid, comm, limit, killed, points: [[time_ns, bytes]]}], with some hundred points each.
nlohmann::json sizes_json(std::span<const Process> processes);

}  // namespace wick
