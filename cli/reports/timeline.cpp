#include "cli/reports/timeline.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/query/names.h"
#include "analysis/reports/timeline.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/episodes_text.h"
#include "cli/common/input.h"
#include "cli/common/output.h"
#include "cli/common/report_header.h"
#include "cli/common/times.h"
#include "profile/levels.h"

namespace wick {
namespace {

constexpr int kBarWidth = 20;
constexpr size_t kMostNotes = 4;

// What happened in a step besides its samples.
struct Events {
  std::vector<std::string> notes;
  uint32_t frequency = 0;  // At its end.
  char sign = '-';         // For the line above the lanes.

  void add(std::string note, char new_sign) {
    if (notes.empty() || notes.back() != note) notes.push_back(std::move(note));
    constexpr std::string_view kPrecedence = "-~GPM";
    if (kPrecedence.find(new_sign) > kPrecedence.find(sign)) sign = new_sign;
  }
};

char sign_of(EpisodeKind kind) {
  if (kind == EpisodeKind::kMark) return 'M';
  if (kind == EpisodeKind::kPause) return 'P';
  return kind == EpisodeKind::kGap || kind == EpisodeKind::kSuspend ? 'G' : '-';
}

std::vector<Events> events_by_step(const TimelineTable& table) {
  std::vector<Events> events(table.steps.size());
  const auto step_at = [&table](WallTime time) -> size_t {
    const auto after = std::ranges::upper_bound(table.steps, time, {}, &TimelineStep::start);
    return std::max<ptrdiff_t>(after - table.steps.begin(), 1) - 1;
  };
  for (const Episode& episode : table.summary.episodes()) {
    std::string note(heading_of(episode.kind));
    if (!episode.text.empty()) note += ": " + episode.text;
    const size_t first = step_at(episode.start);
    const size_t last = episode.text.empty() ? step_at(episode.end() - std::chrono::nanoseconds(1)) : first;
    for (size_t i = first; i <= std::max(first, last); ++i) events[i].add(note, sign_of(episode.kind));
  }
  auto rate = table.rates.begin();
  uint32_t frequency = rate == table.rates.end() ? 0 : rate++->frequency;
  for (size_t i = 0; i < events.size(); ++i) {
    const uint32_t before = frequency;
    size_t changes = 0;
    for (; rate != table.rates.end() && step_at(rate->time) == i; ++rate, ++changes)
      frequency = rate->frequency;
    if (changes != 0) {
      events[i].add(fmt::format("rate {} to {} Hz", before, frequency) +
                        (changes > 1 ? fmt::format(" in {} changes", changes) : ""),
                    '~');
    }
    events[i].frequency = frequency;
    if (table.steps[i].is_spread) events[i].add("spread evenly", '-');
  }
  return events;
}

std::string notes_text(std::vector<std::string> notes) {
  if (notes.size() > kMostNotes) {
    notes[kMostNotes] = fmt::format("{} more in --json", notes.size() - kMostNotes);
    notes.resize(kMostNotes + 1);
  }
  return absl::StrJoin(notes, "; ");
}

std::string steps_text(const TimelineTable& table, bool color) {
  const std::vector<Events> events = events_by_step(table);
  const auto per_nanosecond = [&table](const TimelineStep& step, int64_t amount) {
    const std::chrono::nanoseconds length = step.recorded.count() > 0 ? step.recorded : table.step;
    return static_cast<double>(amount) / static_cast<double>(length.count());
  };
  // A sliver at either end can have any rate, so the bars are of amounts.
  int64_t highest = 1;
  for (const TimelineStep& step : table.steps) highest = std::max(highest, step.occupancy.value);

  std::vector<std::string> headings{"TIME", amount_heading(absl::AsciiStrToUpper(table.metric), table.unit)};
  if (table.has_states) headings.insert(headings.end(), {"RUNNING", "RUNNABLE", "BLOCKED"});
  if (!table.rates.empty()) headings.emplace_back("HZ");
  headings.emplace_back("GRAPH");
  Columns columns(headings, "NOTES");
  for (size_t i = 0; i < table.steps.size(); ++i) {
    const TimelineStep& step = table.steps[i];
    const Occupancy& occupancy = step.occupancy;
    const bool is_blank = step.recorded.count() == 0;
    const bool is_known = step.has_snapshot || !is_level(table.metric);
    std::vector cells{format_time(step.start), is_known ? amount_cell(occupancy.value, table.unit) : "-"};
    for (const int64_t state : {occupancy.running, occupancy.runnable, occupancy.blocked}) {
      if (table.has_states)
        cells.push_back(is_blank && state == 0 ? "-" : fmt::format("{:.2f}", per_nanosecond(step, state)));
    }
    if (!table.rates.empty()) cells.push_back(is_blank ? "-" : std::to_string(events[i].frequency));
    std::string bar(std::lround(percent(std::max<int64_t>(occupancy.value, 0), highest) * kBarWidth / 100),
                    '*');
    bar.resize(kBarWidth, '.');
    cells.push_back(std::move(bar));
    columns.add(std::move(cells), notes_text(events[i].notes), is_blank ? Style::kDim : Style::kPlain);
  }
  return fmt::format("# steps of {}{}{}\n", format_duration(table.step),
                     is_level(table.metric) ? ", each with the latest snapshot in it" : "",
                     table.has_states ? "; states are average numbers of threads" : "") +
         columns.text(color);
}

// A process that works beside its idle threads must show, so half a thread is enough for a capital.
char state_sign(const Occupancy& occupancy, const TimelineStep& step) {
  const int64_t busiest = std::max(occupancy.running, occupancy.runnable);
  if (busiest <= 0) return occupancy.blocked > 0 ? 'b' : '.';
  const bool is_mostly = busiest >= occupancy.blocked || busiest >= step.recorded.count() / 2;
  if (occupancy.running >= occupancy.runnable) return is_mostly ? 'R' : 'r';
  return is_mostly ? 'Q' : 'q';
}

std::string lanes_text(const TimelineTable& table, const TimelineOptions& options) {
  std::string signs;
  for (const Events& events : events_by_step(table)) signs += events.sign;
  Columns columns({amount_heading(absl::AsciiStrToUpper(table.metric), table.unit), signs},
                  absl::AsciiStrToUpper(options.by));
  for (const Lane& lane : table.lanes) {
    std::string states;
    for (size_t i = 0; i < lane.steps.size(); ++i) states += state_sign(lane.steps[i], table.steps[i]);
    columns.add({amount_cell(lane.sum.value, table.unit), std::move(states)}, lane.name);
  }
  return fmt::format(
             "# a letter for each {} from {}\n"
             "# R running, Q runnable, r and q for part of the time, b blocked, . nothing\n"
             "# M mark, P paused, G not recorded, ~ rate change\n",
             format_duration(table.step), format_time(table.steps[0].start)) +
         cut_rows_line(table.lanes.size(), table.all_lanes) + columns.text(options.style.color);
}

nlohmann::json occupancy_json(const Occupancy& occupancy) {
  return {{"value", occupancy.value},
          {"running_ns", occupancy.running},
          {"runnable_ns", occupancy.runnable},
          {"blocked_ns", occupancy.blocked}};
}

}  // namespace

void add_timeline(const TimelineTable& table, bool has_lanes, nlohmann::json& fields) {
  fields["step_ns"] = std::chrono::nanoseconds(table.step).count();
  fields["undated"] = table.undated;
  nlohmann::json& rows = fields["rows"] = nlohmann::json::array();
  for (const TimelineStep& step : table.steps) {
    rows.push_back(occupancy_json(step.occupancy));
    rows.back().update({{"start_ns", step.start.time_since_epoch().count()},
                        {"recorded_ns", step.recorded.count()},
                        {"spread", step.is_spread}});
    if (is_level(table.metric)) rows.back()["snapshot"] = step.has_snapshot;
  }
  nlohmann::json& rates = fields["rates"] = nlohmann::json::array();
  for (const RateChange& rate : table.rates)
    rates.push_back({{"time_ns", rate.time.time_since_epoch().count()}, {"frequency", rate.frequency}});
  if (!has_lanes) return;
  fields["all_lanes"] = table.all_lanes;
  nlohmann::json& lanes = fields["lanes"] = nlohmann::json::array();
  for (const Lane& lane : table.lanes) {
    lanes.push_back(occupancy_json(lane.sum));
    lanes.back()["name"] = lane.name;
    for (const Occupancy& step : lane.steps) lanes.back()["rows"].push_back(occupancy_json(step));
  }
}

Result<> run_timeline(const TimelineOptions& options) {
  Timeline timeline(options.input.query.metric, options.step, options.by);
  const Omissions omissions = WICK_TRY(read_input(
      options.input, [&timeline](const Profile& profile) { return timeline.add(profile); },
      [&timeline](const Profile& profile, const Readings& readings) {
        return timeline.add_snapshots(profile, readings);
      }));
  const TimelineTable table = WICK_TRY(timeline.table(options.lanes));
  warn_if_empty(options.input, table.summary);
  if (table.all_lanes == 1 && table.lanes[0].name == kNoLabelName) warn_of_missing_label(options.by);

  const ReportHeader header{table.metric, table.unit, table.summary, omissions};
  if (options.style.json) {
    nlohmann::json fields = header_json(header);
    add_timeline(table, !options.by.empty(), fields);
    return print_json(fields);
  }
  std::string text = header_text(header);
  if (table.undated != 0)
    text +=
        fmt::format("# in no step: {} of profiles without a time\n", amount_text(table.undated, table.unit));
  if (table.steps.empty()) return print(text);
  return print(text +
               (options.by.empty() ? steps_text(table, options.style.color) : lanes_text(table, options)));
}

}  // namespace wick
