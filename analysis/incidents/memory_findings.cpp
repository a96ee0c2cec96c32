#include "analysis/incidents/memory_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "analysis/incidents/rises.h"
#include "analysis/query/gauges.h"
#include "base/short_names.h"
#include "base/units.h"
#include "profile/look_up.h"
#include "profile/names.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr int64_t kLeastGrowth = int64_t{16} << 20;  // And a tenth of the size.
constexpr double kBytesPerSecondOfWeight = 32 << 20;
constexpr auto kStartUp = 3s;
constexpr size_t kCallerWidth = 60;

// A process that failed after this long, with this much memory, was a service rather than a command.
constexpr auto kServiceLife = 1min;
constexpr int64_t kServiceSize = int64_t{16} << 20;

struct Grown {
  TimeSpan span;
  int64_t from = 0;
  int64_t to = 0;
};

// The largest rise from a low point to a later high point.
Grown largest_rise(const Process& process, WallTime since) {
  Grown best;
  const Size* low = nullptr;
  for (const Size& size : process.sizes) {
    if (size.span.last <= std::max(since, process.started + kStartUp)) continue;
    // The rise begins where the size last was about as low.
    if (low == nullptr || size.bytes <= low->bytes) low = &size;
    if (size.bytes - low->bytes > best.to - best.from)
      best = {{low->span.first, size.span.last}, low->bytes, size.bytes};
  }
  const int64_t margin = (best.to - best.from) / 20;
  TimeSpan span = best.span;
  for (const Size& size : process.sizes) {
    if (size.span.first < best.span.first) continue;
    if (size.bytes <= best.from + margin) span.first = std::max(size.span.first, size.span.last - 1s);
    if (size.bytes < best.to - margin) continue;
    span.last = std::min(size.span.last, size.span.first + 1s);
    break;
  }
  return {span, best.from, best.to};
}

std::string growth_text(const Growth::Share& share) {
  if (share.stack->frames.empty()) return {};
  const StallStack stack = share.stack->shown();
  // It is often a program's own wrapper around an allocator.
  const auto callers = std::span(stack.frames).subspan(stack.own_frame + 1);
  const bool has_caller = !callers.empty() && !callers[0].file.empty() && callers[0].file == stack.own().file;
  return fmt::format("about {:.0f}% of it written by {}{}",
                     100.0 * static_cast<double>(share.function) / static_cast<double>(share.all),
                     place_text(*share.stack),
                     has_caller ? " (under " + shorten_name(callers[0].function, kCallerWidth) + ")" : "");
}

// Growth is settled some seconds after it happens.
TimeSpan settled(TimeSpan span) { return {span.first, span.last + 20s}; }

EvidenceQuery growth_evidence(const Process& process, TimeSpan span, bool has_stacks) {
  if (!has_stacks)
    return {.command = "timeline",
            .span = span,
            .options = {{"pid", std::to_string(process.pid)}, {"metric", "rss"}}};
  return {.command = "tree",
          .span = span,
          .options = {{"pid", std::to_string(process.pid)}, {"metric", "rss_growth"}, {"min", "5"}}};
}

std::optional<Finding> growth_of(const Process& process, const Growth& growth, TimeSpan range,
                                 int64_t earlier_peak) {
  const Grown grown = largest_rise(process, range.first);
  const int64_t bytes = grown.to - grown.from;
  const auto least =
      std::max(static_cast<int64_t>(kLeastGrowth * chance_factor(range.length())), grown.from / 10);
  const Growth::Share share = growth.of(process, settled(grown.span));
  // Files and shared memory are in the size too, and are no leak.
  if (std::min(bytes, grown.to - earlier_peak) < least || (growth.was_sampled() && 2 * share.all < least))
    return std::nullopt;

  std::string text = fmt::format("{} ({}){} grew from {} to {}", process.comm, process.pid,
                                 process.place_text(), format_size(grown.from), format_size(grown.to));
  if (const std::string where = growth_text(share); !where.empty()) text += ", " + where;
  const bool gave_back = process.is_running && 2 * (process.last_rss - grown.from) < bytes;
  if (gave_back) text += ". It then shrank to " + format_size(process.last_rss);
  if (process.is_running && process.memory_limit != 0) text += ". It runs " + process.limit_text();
  const double seconds = static_cast<double>(bytes) / kBytesPerSecondOfWeight / (gave_back ? 5 : 1);
  return Finding{.kind = FindingKind::kMemory,
                 .program = {process.host, process.comm},
                 .pid = process.pid,
                 .stack = share.stack,
                 .span = grown.span,
                 .summary = text + ".",
                 .bytes = bytes,
                 .weight = duration_cast<nanoseconds>(std::min(seconds, 1e6) * 1s),
                 .evidence = growth_evidence(process, settled(grown.span), share.all > 0)};
}

// Other signals ask a process to stop, and a shell passes them on as a code above 128.
bool died(const Process& process) {
  if (!process.ended) return false;
  const nanoseconds life = *process.ended - process.started;
  const int64_t code = process.exit_code.value_or(0);
  return process.has_crashed() || (process.signal == SIGKILL && life >= 1s) ||
         (code > 0 && code < 128 && life >= kServiceLife && process.peak_rss >= kServiceSize);
}

Finding death_of(const Process& process, const Growth& growth, size_t others) {
  const WallTime end = process.ended.value_or(process.last_seen);
  Finding finding{
      .kind = FindingKind::kKilled,
      .program = {process.host, process.comm},
      .pid = process.pid,
      .span = {end, end},
      .summary =
          fmt::format("{} ({}){} {}", process.comm, process.pid, process.place_text(), process.ending_text()),
      .bytes = process.last_rss,
      .weight = process.is_oom ? 1h : 1s,
      .is_urgent = process.has_crashed() || (process.signal != 0 && process.peak_rss >= kServiceSize),
      .evidence = {.command = "processes",
                   .span = {end - 1s, end + 1s},
                   .options = {{"pid", std::to_string(process.pid)}}}};
  if (others > 0) finding.summary += fmt::format(", as did {} more of that name", others);
  const Growth::Share share = growth.of(process, settled({process.started, end}));
  if (const std::string where = growth_text(share); process.is_oom && !where.empty()) {
    finding.summary += fmt::format(". It had grown by {}, {}", format_size(share.all), where);
    finding.stack = share.stack;
  }
  finding.summary += ".";
  return finding;
}

}  // namespace

void Growth::add(const Profile& profile) {
  const size_t column = column_index(profile, kColumns.rss_growth);
  was_sampled_ = column < profile.columns.size();
  if (!was_sampled_) return;
  stacks_.begin(profile);
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& row = profile.samples[i];
    if (const int64_t bytes = profile.values_of(i)[column]; bytes > 0 && row.has_time()) {
      rows_[{host_of(profile, row.labels), label_number(profile, row.labels, kLabels.pid)}].push_back(
          {row.stretch(), bytes, stacks_.stack(row.stack)});
    }
  }
}

Growth::Share Growth::of(const Process& process, TimeSpan span) const {
  const auto rows = rows_.find({process.host, process.pid});
  if (rows == rows_.end()) return {};
  Share share;
  std::vector<const Row*> found;
  absl::flat_hash_map<std::string_view, int64_t> functions;
  absl::flat_hash_map<const StallStack*, int64_t> stacks;
  for (const Row& row : rows->second) {
    if (row.span.last < span.first || row.span.first > span.last) continue;
    found.push_back(&row);
    for (int64_t* sum : {&share.all, &functions[row.stack->own().function], &stacks[row.stack.get()]})
      *sum = saturating_add(*sum, row.bytes);
  }
  if (found.empty()) return {};
  share.stack = (*std::ranges::max_element(found, {}, [&](const Row* row) {
                  return std::pair(functions[row->stack->own().function], stacks[row->stack.get()]);
                }))->stack;
  share.function = functions[share.stack->own().function];
  return share;
}

std::vector<Finding> find_growth_and_deaths(const ProcessTable& table, const Growth& growth, TimeSpan range) {
  using Ending = std::tuple<Program, bool, int64_t>;
  std::map<Ending, std::vector<const Process*>> deaths;
  std::map<Ending, size_t> earlier_deaths;
  // A program that has been as large before, and ended or shrank, is going through its usual cycle.
  std::map<Program, int64_t> earlier_peaks;
  for (const Process& process : table.processes) {
    const Program program{process.host, process.comm};
    const bool has_ended = process.ended && *process.ended < range.first;
    if (died(process)) {
      const Ending ending{program, process.is_oom, process.signal};
      if (!has_ended) deaths[ending].push_back(&process);
      if (has_ended && !process.has_crashed()) ++earlier_deaths[ending];
    } else if (has_ended && process.exit_code == 0) {
      earlier_peaks[program] = std::max(earlier_peaks[program], process.peak_rss);
    }
  }

  std::vector<Finding> findings;
  for (const auto& [ending, processes] : deaths) {
    const Process& largest = **std::ranges::max_element(processes, {}, &Process::peak_rss);
    if (earlier_deaths[ending] < 2) findings.push_back(death_of(largest, growth, processes.size() - 1));
  }
  std::map<Program, std::vector<Finding>> grown;
  for (const Process& process : table.processes) {
    int64_t peak = earlier_peaks[{process.host, process.comm}];
    for (const Size& size : process.sizes)
      peak = std::max(peak, size.span.first < range.first ? size.bytes : 0);
    std::optional<Finding> finding = process.is_oom ? std::nullopt : growth_of(process, growth, range, peak);
    if (finding) grown[finding->program].push_back(std::move(*finding));
  }
  for (auto& [program, alike] : grown) {
    Finding& largest = findings.emplace_back(*std::ranges::max_element(alike, {}, &Finding::weight));
    if (alike.size() == 1) continue;
    largest.summary += fmt::format(" {} more of that name grew too.", alike.size() - 1);
    largest.weight = {};
    for (const Finding& one : alike) largest.weight += one.weight;
  }
  return findings;
}

}  // namespace wick
