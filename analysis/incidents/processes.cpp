#include "analysis/incidents/processes.h"

#include <algorithm>
#include <csignal>

#include "analysis/query/gauges.h"
#include "profile/look_up.h"
#include "profile/names.h"
#include "profile/processes.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostProcesses = 1'000'000;

constexpr auto kBriefLife = 1s;

// A process's start is worked out anew for each row, from a clock that is adjusted meanwhile.
constexpr auto kSameStart = 1s;

// Between the end of the old process and the start of the new one, in either order.
constexpr auto kLongestRestart = 10min;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// A new version runs in a new container, and often in a pod of another name.
std::string service_of(const Process& process) {
  const std::string workload = process.container.workload(process.host);
  return workload.empty() ? process.unit : workload + "/" + process.container.lasting_container_name();
}

// Each is compared with the process of its program that started last before it.
std::vector<Deploy> find_deploys(std::span<const Process> by_start, WallTime since) {
  std::vector<Deploy> deploys;
  std::map<std::tuple<std::string_view, std::string_view, std::string, std::string_view>, const Process*>
      latest;
  for (const Process& process : by_start) {
    if (process.build_id.empty() || process.last_seen - process.started < kBriefLife) continue;
    const Process* const old = std::exchange(
        latest[{process.host, process.comm, service_of(process), file_name(process.exe)}], &process);
    if (old == nullptr || old->build_id == process.build_id || old->is_running || process.started < since ||
        abs(old->last_seen - process.started) > kLongestRestart)
      continue;
    deploys.push_back({process.host, process.comm, process.exe, process.unit, old->last_seen, process.started,
                       old->pid, process.pid, old->build_id, process.build_id});
  }
  return deploys;
}

}  // namespace

std::map<Processes::Key, Process>::iterator Processes::find_or_add(const Profile& profile,
                                                                   const Sample& row) {
  const LabelSetId labels = row.labels;
  const std::string& host = host_of(profile, labels);
  const int64_t pid = label_number(profile, labels, kLabels.pid);
  const WallTime started = process_start(profile, labels);
  const auto known = processes_.lower_bound({host, pid, started - kSameStart});
  if (known != processes_.end() && known->first <= Key(host, pid, started + kSameStart) &&
      !known->second.ended)
    return known;
  // A step of the clock moves the start too. Two processes never have one pid at once.
  const auto end = processes_.upper_bound({host, pid, WallTime::max()});
  for (auto other = processes_.lower_bound({host, pid, WallTime::min()}); other != end; ++other) {
    const WallTime seen = other->second.last_seen;
    if (!other->second.ended && seen > started + kSameStart && abs(row.stretch().first - seen) < 2s)
      return other;
  }
  return processes_.try_emplace({host, pid, started}, Process{.host = host, .pid = pid, .started = started})
      .first;
}

namespace {

void describe(Process& process, const Profile& profile, const Sample& row) {
  const auto text = [&](std::string_view key) { return label_text(profile, row.labels, key); };
  process.last_seen = row.stretch().last;
  process.comm = text(kLabels.comm);
  process.cgroup = text(kLabels.cgroup);
  process.container = ContainerLabels::of(profile, row.labels);
  process.unit = text(kLabels.container).empty() ? text(kLabels.unit) : text(kLabels.container);
  if (!text(kLabels.exe).empty()) process.exe = text(kLabels.exe);
  if (const int64_t limit = label_number(profile, row.labels, kLabels.memory_limit); limit != 0)
    process.memory_limit = limit;
  // An orphan gets another parent, and the first says more.
  if (process.ppid == 0) process.ppid = label_number(profile, row.labels, kLabels.ppid);
}

}  // namespace

void Processes::add_size(const Profile& profile, const Sample& row, int64_t bytes) {
  Process& process = find_or_add(profile, row)->second;
  process.peak_rss = std::max(process.peak_rss, bytes);
  if (keeps_sizes_) process.sizes.push_back({row.stretch(), bytes});
  if (row.stretch().last < process.last_seen) return;
  describe(process, profile, row);
  process.last_rss = bytes;
}

Processes::Brief& Processes::add_to_storm(const Profile& profile, const Sample& row, int64_t exits) {
  const auto number = [&](std::string_view key) { return label_number(profile, row.labels, key); };
  const std::string& host = host_of(profile, row.labels);
  const std::string& comm = label_text(profile, row.labels, kLabels.comm);
  Brief& brief = briefs_.try_emplace({host, comm}, Brief{{host, comm, number(kLabels.ppid), row.stretch()}})
                     .first->second;
  Storm& storm = brief.storm;
  storm.span = {std::min(storm.span.first, row.stretch().first),
                std::max(storm.span.last, row.stretch().last)};
  if (storm.ppid != number(kLabels.ppid)) storm.ppid = 0;
  storm.exits += exits;
  if (number(kLabels.signal) != 0 || number(kLabels.exit_code) != 0) storm.failed += exits;
  return brief;
}

void Processes::add_exit(const Profile& profile, const Sample& row) {
  const auto number = [&](std::string_view key) { return label_number(profile, row.labels, key); };
  const auto entry = find_or_add(profile, row);
  Process& process = entry->second;
  describe(process, profile, row);
  process.ended = row.stretch().first;
  process.signal = number(kLabels.signal);
  if (process.signal == 0) process.exit_code = number(kLabels.exit_code);
  process.is_oom = label_text(profile, row.labels, kLabels.oom) == "yes";
  process.sender = label_text(profile, row.labels, kLabels.sender);
  process.sender_pid = number(kLabels.sender_pid);
  process.peak_rss = std::max(process.peak_rss, number(kLabels.peak_rss));
  if (number(kLabels.last_rss) != 0) process.last_rss = number(kLabels.last_rss);
  process.memory_used = number(kLabels.memory_used);
  if (process.has_crashed() || process.signal == SIGKILL || *process.ended - process.started >= kBriefLife)
    return;
  Brief& brief = add_to_storm(profile, row, 1);
  if (brief.storm.exits <= kMostBriefLives) brief.listed.push_back(std::move(process));
  processes_.erase(entry);
}

// From the mapping of its program, in any stack that has one.
void Processes::add_build_ids(const Profile& profile) {
  std::vector<bool> is_done(profile.label_sets.size());
  for (const Sample& row : profile.samples) {
    if (is_done[row.labels] || profile.stacks[row.stack].empty()) continue;
    is_done[row.labels] = true;
    const Key key{host_of(profile, row.labels), label_number(profile, row.labels, kLabels.pid),
                  row.stretch().last + kSameStart};
    const auto later = processes_.upper_bound(key);
    if (later == processes_.begin()) continue;
    Process& process = std::prev(later)->second;
    if (process.pid != std::get<1>(key) || process.host != std::get<0>(key) ||
        process.exe != label_text(profile, row.labels, kLabels.exe))
      continue;
    const auto mapping_at = [&](LocationId at) { return profile.mappings[profile.locations[at].mapping]; };
    const auto in_program = std::ranges::find(profile.stacks[row.stack], process.exe, [&](LocationId at) {
      return profile.strings[mapping_at(at).file];
    });
    is_done[row.labels] = in_program != profile.stacks[row.stack].end();
    if (is_done[row.labels]) process.build_id = profile.strings[mapping_at(*in_program).build_id];
  }
}

Result<> Processes::add(const Profile& profile) {
  table_.summary.add(profile, {});
  const ProcessRows rows(profile);
  if (!rows.can_be()) {
    table_.without_record += profile.files();
    return {};
  }
  const size_t rss = column_index(profile, kColumns.rss);
  std::vector<GaugeRow> gauges = gauge_rows(profile);
  std::ranges::stable_sort(gauges, {}, [](const GaugeRow& row) { return row.sample.stretch().first; });
  for (const GaugeRow& row : gauges) {
    const std::string& host = host_of(profile, row.sample.labels);
    const TimeSpan span = row.sample.stretch();
    ends_[host] = std::max({ends_[host], span.last, profile.start + profile.duration});
    if (row.column == rss) {
      add_size(profile, row.sample, row.value);
    } else if (const int64_t limit = label_number(profile, row.sample.labels, kLabels.memory_limit);
               limit != 0) {
      Size& last = cgroups_[{host, limit}][label_text(profile, row.sample.labels, kLabels.cgroup)];
      if (span.last > last.span.last) last = {span, row.value};
    }
  }
  const size_t exits = column_index(profile, kColumns.exits);
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    if (rows.is_single_exit(i)) {
      add_exit(profile, profile.samples[i]);
    } else if (rows.is_exit(i)) {
      add_to_storm(profile, profile.samples[i], profile.values_of(i)[exits]).has_sums = true;
    }
  }
  add_build_ids(profile);
  if (processes_.size() <= kMostProcesses) return {};
  return fail("the range has over a million processes", "choose a shorter one, or filter by --comm");
}

// Of the nearest cgroup above it that has its limit. With cgroup v1 the paths can differ, and it may not be
// known.
int64_t Processes::cgroup_use(const Process& process) const {
  const auto alike = cgroups_.find({process.host, process.memory_limit});
  if (alike == cgroups_.end()) return 0;
  for (std::string path = process.cgroup; path.find('/') != std::string::npos; path.resize(path.rfind('/'))) {
    if (const auto cgroup = alike->second.find(path); cgroup != alike->second.end())
      return cgroup->second.bytes;
  }
  return alike->second.size() == 1 ? alike->second.begin()->second.bytes : 0;
}

bool Process::has_crashed() const {
  constexpr std::array<int64_t, 8> kFaults{SIGSEGV, SIGABRT, SIGBUS,  SIGILL,
                                           SIGFPE,  SIGSYS,  SIGTRAP, SIGXCPU};
  return is_oom || std::ranges::count(kFaults, signal) != 0;
}

ProcessTable Processes::table() && {
  for (auto& [key, process] : processes_) {
    process.is_running = !process.ended && process.last_seen + 1ms >= ends_[process.host];
    if (process.is_running) process.memory_used = cgroup_use(process);
    std::ranges::sort(process.sizes, {}, [](const Size& size) { return size.span.first; });
    // A scan has met one whose exit is in a sum.
    const auto brief = briefs_.find({process.host, process.comm});
    if (!process.ended && !process.is_running && brief != briefs_.end() && brief->second.has_sums) continue;
    table_.processes.push_back(std::move(process));
  }
  for (auto& [key, brief] : briefs_) {
    if (brief.has_sums || brief.storm.exits > kMostBriefLives) {
      table_.storms.push_back(std::move(brief.storm));
    } else {
      std::ranges::move(brief.listed, std::back_inserter(table_.processes));
    }
  }
  std::ranges::stable_sort(table_.processes, {}, &Process::started);
  std::ranges::stable_sort(table_.storms, std::greater(), &Storm::exits);
  table_.deploys = find_deploys(table_.processes, table_.summary.start);
  table_.has_several_hosts = ends_.size() > 1;
  return std::move(table_);
}

Result<Report<ProcessTable>> read_processes(Input input, bool has_all) {
  Processes processes;
  input.query.metric = kColumns.cpu;
  input.query.frames = FrameLevel::kAll;
  input.visit_processes = std::bind_front(&Processes::add, &processes);
  const Omissions omissions = WICK_TRY(read_input(input, [](const Profile&) { return Result<>(); }));
  ProcessTable table = std::move(processes).table();
  // `wick record` starts its command a moment before it records.
  const WallTime since = input.query.range.since.value_or(table.summary.start - kSameStart);
  std::erase_if(table.processes,
                [&](const Process& one) { return !has_all && one.is_running && one.started < since; });
  table.summary.records = std::ssize(table.processes);
  table.summary.total = table.summary.whole = table.summary.records;
  return Report<ProcessTable>{{"processes", std::string(kCountUnit), table.summary, omissions},
                              std::move(table)};
}

}  // namespace wick
