// `wick timeline`: the metric and the states of threads over time, with pauses, marks, gaps and rates.
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/query/names.h"
#include "analysis/query/times.h"
#include "analysis/reports/report_json.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/header_text.h"
#include "cli/common/input_arguments.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr int kBarWidth = 20;
constexpr size_t kMostNotes = 4;

struct TimelineArguments : RowArguments {
  std::string typed_step;
  std::optional<std::chrono::seconds> step;
  std::string by;  // If not empty, a lane for each thread, process or label value.

  Result<> parse(const Daemons& daemons) {
    if (parse_detail(by) || by == kLabels.time)
      return fail("--by takes thread, process or a label", "follow a function with --focus");
    if (!typed_step.empty()) {
      const std::chrono::nanoseconds exact = WICK_TRY(parse_duration(typed_step));
      step = std::chrono::floor<std::chrono::seconds>(exact);
      if (*step != exact || step->count() == 0)
        return fail("samples have a time resolution of one second",
                    "give --step whole seconds, such as 10s or 1h");
    }
    return RowArguments::parse(daemons);
  }
};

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

std::string lanes_text(const TimelineTable& table, const TimelineArguments& given) {
  std::string signs;
  for (const Events& events : events_by_step(table)) signs += events.sign;
  Columns columns({amount_heading(absl::AsciiStrToUpper(table.metric), table.unit), signs},
                  absl::AsciiStrToUpper(given.by));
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
         cut_rows_line(table.lanes.size(), table.all_lanes) + columns.text(given.has_color());
}

Result<> run_timeline(const TimelineArguments& given) {
  Timeline timeline(given.input.query.metric, given.step, given.by);
  const Omissions omissions = WICK_TRY(read_into(given.input, timeline));
  const TimelineTable table = WICK_TRY(timeline.table(given.rows));
  warn_if_empty(given.input, table.summary);
  if (table.all_lanes == 1 && table.lanes[0].name == kNoLabelName) warn_of_missing_label(given.by);

  if (given.json) return print_json(timeline_json(table, omissions, !given.by.empty()));
  std::string text = header_text(header_of(table, omissions));
  if (table.undated != 0)
    text += fmt::format("# not shown: {} from profiles without timestamps\n",
                        amount_text(table.undated, table.unit));
  if (table.steps.empty()) return print(text);
  return print(text + (given.by.empty() ? steps_text(table, given.has_color()) : lanes_text(table, given)));
}

}  // namespace

Command timeline_command() {
  const auto given = std::make_shared<TimelineArguments>();
  return {.name = "timeline",
          .description = "Show CPU use or another metric, and thread states, over time",
          .options = given->after({
              {"--step", &given->typed_step, "DURATION", "The length of a row, such as 10s"},
              {"--by", &given->by, "ROW", "A row of states for each thread, process or value of a label"},
              given->rows_option(),
          }),
          .prepare = parse_then(given, run_timeline),
          .examples = {{"When CPU use rose in the last hour", "wick timeline --since 1h --step 1m"}}};
}

}  // namespace wick
