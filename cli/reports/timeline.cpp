// `wick timeline`: the metric and the states of threads over time, with pauses, marks, gaps and rates.
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/query/times.h"
#include "analysis/reports/report_json.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/header_text.h"
#include "cli/common/input_arguments.h"
#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr int kBarWidth = 20;
constexpr size_t kMostNotes = 4;

struct TimelineArguments : RowArguments {
  std::string typed_step;
  std::optional<std::chrono::nanoseconds> step;
  std::string by;  // If not empty, a lane for each thread, process or label value.

  Result<> parse(const Daemons& daemons) {
    if (parse_detail(by) || by == kLabels.time)
      return fail("--by takes thread, process or a label", "follow a function with --focus");
    step = WICK_TRY(parse_step(typed_step));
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
    constexpr std::string_view kPrecedence = "-~SXTDGPMK";
    if (kPrecedence.find(new_sign) > kPrecedence.find(sign)) sign = new_sign;
  }
};

char sign_of(EpisodeKind kind) {
  if (kind == EpisodeKind::kMark) return 'M';
  if (kind == EpisodeKind::kPause) return 'P';
  if (kind == EpisodeKind::kTrigger) return 'T';
  return kind == EpisodeKind::kGap || kind == EpisodeKind::kSuspend ? 'G' : '-';
}

bool splits_seconds(const TimelineTable& table) {
  return (table.step % std::chrono::seconds(1)).count() != 0;
}

std::string start_text(const TimelineTable& table, const TimelineStep& step) {
  return format_time(step.start, splits_seconds(table) ? 3 : 0);
}

// Unlike format_duration(), it does not round 1.125s.
std::string step_text(const TimelineTable& table) {
  if (!splits_seconds(table) || table.step < std::chrono::seconds(1)) return format_duration(table.step);
  return fmt::format("{}s", std::chrono::duration<double>(table.step).count());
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
  const bool is_said_above =
      splits_seconds(table) && std::ranges::all_of(table.steps, &TimelineStep::is_spread);
  auto rate = table.rates.begin();
  uint32_t frequency = rate == table.rates.end() ? 0 : rate++->frequency;
  for (size_t i = 0; i < events.size(); ++i) {
    const uint32_t before = frequency;
    size_t changes = 0;
    for (; rate != table.rates.end() && step_at(rate->time) == i; ++rate)
      changes += std::exchange(frequency, rate->frequency) != rate->frequency ? 1 : 0;
    if (changes != 0) {
      events[i].add(fmt::format("rate {} to {} Hz", before, frequency) +
                        (changes > 1 ? fmt::format(" in {} changes", changes) : ""),
                    '~');
    }
    events[i].frequency = frequency;
    if (table.steps[i].is_spread && !is_said_above) events[i].add("spread evenly", '-');
  }
  for (const ProcessEvent& event : table.processes.events)
    events[step_at(event.span.first)].add(event.text, "KDSXS"[static_cast<size_t>(event.kind)]);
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
    std::vector cells{start_text(table, step), is_known ? amount_cell(occupancy.value, table.unit) : "-"};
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
  return fmt::format("# steps of {}{}{}\n", step_text(table),
                     is_snapshot(table.metric) ? ", each with the latest snapshot in it"
                     : is_gauge(table.metric)  ? ", each with the size at its end"
                                               : "",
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
             "# M mark, P paused, G not recorded, ~ rate change, T trigger, S start, X exit, K kill, D "
             "deploy\n",
             step_text(table), start_text(table, table.steps[0])) +
         cut_rows_line(table.lanes.size(), table.all_lanes) + columns.text(given.has_color());
}

// Where the steps are finer than what is known.
std::string coarseness_text(const TimelineTable& table) {
  std::vector<std::string> amounts;
  const auto add = [&](int64_t amount, std::string_view unit, std::string_view what) {
    if (amount != 0) amounts.push_back(fmt::format("{} {}", amount_text(amount, std::string(unit)), what));
  };
  const Occupancy& spread = table.spread;
  if (!table.has_states || column_spec(table.metric).states == 0)
    add(spread.value, table.unit, "of " + printable(table.metric));
  if (table.has_states) {
    add(spread.running, kNanosecondsUnit, "running");
    add(spread.runnable, kNanosecondsUnit, "runnable");
    add(spread.blocked, kNanosecondsUnit, "blocked");
  }
  std::string text;
  if (!amounts.empty()) {
    text = fmt::format(
        "# spread evenly over the steps, since the time is known only to the second or less well: {}\n",
        absl::StrJoin(amounts, ", "));
  }
  uint32_t lowest = UINT32_MAX;
  for (const RateChange& rate : table.rates)
    lowest = std::min(lowest, rate.frequency == 0 ? lowest : rate.frequency);
  const std::chrono::nanoseconds period = std::chrono::nanoseconds(std::chrono::seconds(1)) / lowest;
  if (period > table.step) {
    text += fmt::format("# at {} Hz a CPU sample stands for {}, so running time is uneven in shorter steps\n",
                        lowest, format_duration(period));
  }
  return text;
}

Result<> run_timeline(const TimelineArguments& given) {
  Timeline timeline(given.input.query, given.step, given.by);
  const Omissions omissions = WICK_TRY(read_into(given.input, timeline));
  const TimelineTable table = WICK_TRY(timeline.table(given.rows));
  const bool shows_waits = std::ranges::any_of(table.steps, [](const TimelineStep& step) {
    return step.occupancy.runnable != 0 || step.occupancy.blocked != 0;
  });
  if (!shows_waits) warn_if_empty(given.input, table.summary);
  if (table.all_lanes == 1 && table.lanes[0].name == kNoLabelName) warn_of_missing_label(given.by);

  if (given.json) return print_json(timeline_json(table, omissions, !given.by.empty()));
  ReportHeader header = header_of(table, omissions);
  header.shows_waits = table.has_states;
  std::string text = header_text(header) + coarseness_text(table);
  if (table.unrecorded != 0)
    text += fmt::format("# not shown: {} from just before the recorded time\n",
                        amount_text(table.unrecorded, table.unit));
  if (table.undated != 0)
    text += fmt::format("# not shown: {} from profiles without timestamps\n",
                        amount_text(table.undated, table.unit));
  if (const ProcessEvents& processes = table.processes; processes.events.size() < processes.all)
    text += fmt::format("# not shown: {} starts and exits; see `wick processes`\n",
                        processes.all - processes.events.size());
  if (table.steps.empty()) return print(text);
  return print(text + (given.by.empty() ? steps_text(table, given.has_color()) : lanes_text(table, given)));
}

}  // namespace

Command timeline_command() {
  const auto given = std::make_shared<TimelineArguments>();
  return {.name = "timeline",
          .description = "Show CPU use or another metric, and thread states, over time",
          .options = given->after({
              {"--step", &given->typed_step, "DURATION", "The length of a row, such as 20ms or 10s"},
              {"--by", &given->by, "ROW", "A row of states for each thread, process or value of a label"},
              given->rows_option(),
          }),
          .prepare = parse_then(given, run_timeline),
          .examples = {{"When CPU use rose in the last hour", "wick timeline --since 1h --step 1m"},
                       {"What each thread did around a slow request",
                        "wick timeline --since 14:03:05.2 --until 14:03:06 --step 20ms --by thread"}}};
}

}  // namespace wick
