// The Firefox Profiler's "processed" format, which later versions of that viewer upgrade themselves.
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <algorithm>

#include "analysis/reports/thread_samples.h"
#include "base/units.h"
#include "base/version.h"
#include "cli/common/header_text.h"
#include "cli/export/firefox_markers.h"
#include "cli/export/formats.h"
#include "profile/schema.h"

namespace wick {
namespace {

using nlohmann::json;
using std::chrono::nanoseconds;

constexpr int kProcessedVersion = 70;
constexpr int kGeckoVersion = 36;
// A browser's longest string is a little over this.
constexpr size_t kMostLoadedBytes = 500'000'000;

class FirefoxProfile {
 public:
  FirefoxProfile(const ReportHeader& header, const ThreadTable& table, FrameTree& frames)
      : header_(header), table_(table), frames_(frames), is_time_(header.unit == kNanosecondsUnit) {}

  void add_thread(const SampledThread& thread, std::span<const Stall* const> stalls) {
    const std::string host = thread.host.empty() ? "" : thread.host + ":";
    const std::string comm = thread.comm.empty() ? "[unknown]" : thread.comm;
    const std::string pid = host + (thread.pid != 0 ? std::to_string(thread.pid) : comm);
    std::string name = thread.name;
    if (name.empty()) name = thread.tid != 0 || thread.pid == 0 ? comm : "[threads not told apart]";
    // No two threads may share an id.
    const bool is_plain = host.empty() && thread.tid != 0 && tids_.insert(thread.tid).second;
    const json tid =
        is_plain ? json(thread.tid) : json(fmt::format("{}.{}#{}", pid, thread.tid, threads_.size()));
    add_track({{"name", name},
               {"processName", host + comm},
               {"pid", pid},
               {"tid", tid},
               {"isMainThread", thread.tid != 0 && thread.tid == thread.pid}},
              samples_of(thread.samples), stall_markers(stalls, table_.span.first, frames_));
  }

  // They belong to no thread, so they get a track of their own.
  void add_episodes() {
    const std::vector<Episode> episodes = header_.episodes();
    if (episodes.empty() && !threads_.empty()) return;
    add_track({{"name", "Marks and gaps"},
               {"processName", "Wick"},
               {"pid", "Wick"},
               {"tid", "Wick"},
               {"isMainThread", true}},
              samples_of({}), episode_markers(episodes, table_.span.first, frames_));
  }

  json finish(const std::vector<std::string>& notes) && {
    json profile = firefox_tables(frames_);
    profile["meta"] = meta(notes);
    profile["threads"] = std::move(threads_);
    return profile;
  }

 private:
  [[nodiscard]] bool is_cpu() const { return header_.metric == kColumns.cpu && is_time_; }
  [[nodiscard]] double time_of(WallTime time) const { return firefox_time(time - table_.span.first); }

  void add_track(json track, json samples, json markers) {
    track.update({{"processType", "default"},
                  {"processStartupTime", 0},
                  {"processShutdownTime", nullptr},
                  {"registerTime", 0},
                  {"unregisterTime", nullptr},
                  {"pausedRanges", json::array()},
                  {"showMarkersInTimeline", true}});
    track["samples"] = std::move(samples);
    track["markers"] = std::move(markers);
    threads_.push_back(std::move(track));
  }

  // The viewer draws a sample up to the next one. So the samples of a step share it by their amounts, and
  // rows without a stack or a weight stand at both ends of a time in which the thread has none.
  [[nodiscard]] json samples_of(std::span<const ThreadSample> samples) const {
    FirefoxTable rows({"time", "stack", "weight", "threadCPUDelta"});
    int64_t before = 0;  // The amount of the last row, which the next has as the CPU time since then.
    const auto add = [&](WallTime time, const json& stack, int64_t amount) {
      rows.add({time_of(time), stack, is_time_ ? json(firefox_time(nanoseconds(amount))) : json(amount),
                std::exchange(before, amount)});
    };
    while (!samples.empty()) {
      const WallTime start = samples.front().start;
      const auto others = std::ranges::upper_bound(samples, start, {}, &ThreadSample::start);
      const std::span<const ThreadSample> own(samples.begin(), others);
      samples = {others, samples.end()};
      double total = 0;
      for (const ThreadSample& sample : own) total += std::abs(static_cast<double>(sample.amount));

      const WallTime next = samples.empty() ? table_.span.last : samples.front().start;
      const WallTime first = std::max(start, table_.span.first);
      // At a low rate, one CPU sample stands for several steps.
      const double room = static_cast<double>((next - first).count());
      const double length = std::min(
          room, std::max(static_cast<double>((start + table_.step - first).count()), is_time_ ? total : 0));
      const auto after = [&](double part) {
        return first + nanoseconds(static_cast<int64_t>(length * (part / total)));
      };
      double done = 0;
      for (const ThreadSample& sample : own) {
        add(after(done), sample.stack, sample.amount);
        done += std::abs(static_cast<double>(sample.amount));
      }
      if (length == room && !samples.empty()) continue;
      add(std::min(after(total), next), nullptr, 0);
      if (!samples.empty() && !is_cpu()) add(next, nullptr, 0);
    }
    json table = std::move(rows).finish();
    if (!is_cpu()) table.erase("threadCPUDelta");
    table["weightType"] = is_time_ ? "tracing-ms" : header_.unit == kBytesUnit ? "bytes" : "samples";
    return table;
  }

  [[nodiscard]] json meta(const std::vector<std::string>& notes) const {
    json entries = json::array();
    for (const std::string& note : notes)
      entries.push_back({{"label", "Note"}, {"format", "string"}, {"value", note}});
    // The viewer's title bar shows the product.
    const std::string times =
        header_.summary.start == WallTime() ? "without times" : "in steps of " + format_duration(table_.step);
    return {{"product", fmt::format("Wick: {} {}", header_.metric, times)},
            {"importedFrom", fmt::format("wick {}", version())},
            {"version", kGeckoVersion},
            {"preprocessedProfileVersion", kProcessedVersion},
            {"startTime", firefox_time(table_.span.first.time_since_epoch())},
            {"profilingStartTime", 0},
            {"profilingEndTime", time_of(table_.span.last)},
            {"interval", firefox_time(std::min(table_.step, table_.span.length()))},
            {"sampleUnits", {{"time", "ms"}, {"eventDelay", "ms"}, {"threadCPUDelta", "ns"}}},
            {"processType", 0},
            {"stackwalk", 0},
            {"symbolicated", true},
            {"symbolicationNotSupported", true},
            {"sourceCodeIsNotOnSearchfox", true},
            {"categories", firefox_categories()},
            {"markerSchema", marker_schemas()},
            {"extra", json::array({{{"label", "Wick"}, {"entries", std::move(entries)}}})}};
  }

  const ReportHeader& header_;
  const ThreadTable& table_;
  FrameTree& frames_;
  bool is_time_;
  json threads_ = json::array();
  std::set<int64_t> tids_;
};

// What a report's header says, and what only this format blurs or leaves out. The worst is also a warning.
std::vector<std::string> notes_of(const Input& input, const ReportHeader& header, const ThreadTable& table,
                                  const StallTable& stalls) {
  std::vector<std::string> notes;
  for (const auto line : absl::StrSplit(header_text(header), '\n', absl::SkipEmpty()))
    notes.emplace_back(absl::StripPrefix(line, "# "));
  notes.push_back(
      fmt::format("samples are added up in steps of {}, and their order within a step means nothing",
                  format_duration(table.step)));
  notes.emplace_back(
      "select one thread at a time: of several, this viewer counts rows and not their amounts");
  if (table.spread != 0 && header.summary.total != 0) {
    notes.push_back(
        fmt::format("{:.3g}% of the total has a less exact time than that, and is spread evenly",
                    100 * static_cast<double>(table.spread) / static_cast<double>(header.summary.total)));
  }
  notes.insert(notes.end(), stalls.notes.begin(), stalls.notes.end());
  if (stalls.parked_left_out != 0)
    notes.push_back(
        fmt::format("no markers for {} of parked threads", counted(stalls.parked_left_out, "stall")));
  if (std::cmp_greater(stalls.summary.records, stalls.stalls.size())) {
    notes.push_back(fmt::format("only the longest {} of {} stalls have markers", stalls.stalls.size(),
                                stalls.summary.records));
    input.warn({notes.back(), "choose less with --since, --until or --comm"});
  }
  return notes;
}

}  // namespace

Exported export_firefox(const Input& input) {
  FrameTree frames;
  ThreadSamples samples(input.query, frames);
  Stalls stalls({});
  ReportHeader header = WICK_TRY(read_to_save(input, IfEmpty::kWarn, [&](const Profile& profile) -> Result<> {
    WICK_CHECK(samples.add(profile));
    return stalls.add(profile);
  }));
  const StallTable stall_table = stalls.table();
  std::map<size_t, std::vector<const Stall*>> by_thread;
  for (const Stall& stall : stall_table.stalls) {
    by_thread[samples.add_thread(
                  {stall.host, stall.pid, stall.tid, stall.context.comm, stall.context.thread})]
        .push_back(&stall);
  }
  const ThreadTable table = WICK_TRY(std::move(samples).finish());

  FirefoxProfile profile(header, table, frames);
  for (size_t i = 0; i < table.threads.size(); ++i) profile.add_thread(table.threads[i], by_thread[i]);
  profile.add_episodes();
  std::string text = json_text(std::move(profile).finish(notes_of(input, header, table, stall_table))) + "\n";
  if (text.size() > kMostLoadedBytes) {
    input.warn({fmt::format("the file has {}, which a browser may not load", format_size(text.size())),
                "choose less with --since, --until or --comm"});
  }
  return Report<std::string>{std::move(header), std::move(text)};
}

}  // namespace wick
