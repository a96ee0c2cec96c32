#include "analysis/incidents/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/incidents/causes.h"
#include "analysis/incidents/memory_findings.h"
#include "base/units.h"
#include "profile/look_up.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr nanoseconds kPast = 15min;  // Or a quarter of the range.
constexpr size_t kMostSymptoms = 32;  // Each may need a window to be read again.
constexpr size_t kMostDrawn = 8;

// With its past. From here on a cell of ProgramTimes is half a minute or more, so minutes will do.
constexpr nanoseconds kLongRange = 12h;

// How long after a deploy a finding is worth tying to it.
constexpr auto kAfterDeploy = 10min;

// The first reading.
struct Survey {
  static constexpr bool kNeedsAllFrames = true;

  std::optional<WallTime> since;
  ProgramTimes times{since};
  Processes processes{true};
  Growth growth;
  Summary summary;  // Of the range alone, like the next two.
  size_t without_waits = 0;
  size_t without_sizes = 0;
  bool has_focus = false;
  bool has_rows = false;  // In the range or its past.

  static Needs needs() {
    return {.rows = Needs::Rows::kCauses,
            .step_for = [](nanoseconds span) -> nanoseconds { return span < kLongRange ? 0min : 1min; }};
  }

  Result<> add(const Profile& profile) {
    has_rows = has_rows || std::ranges::any_of(profile.samples, [&](const Sample& row) {
                 return !has_focus || !profile.stacks[row.stack].empty();
               });
    times.add(profile);
    growth.add(profile);
    if (!since || profile.start + profile.duration > *since) {
      summary.add(profile, {});
      const auto has_stalls = [](const RateChange& rate) { return rate.stall > 0ns; };
      without_waits += std::ranges::none_of(profile.metadata.rates, has_stalls) ? 1 : 0;
      without_sizes += column_index(profile, kColumns.rss) == profile.columns.size() ? 1 : 0;
    }
    return processes.add(profile);
  }

  [[nodiscard]] std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    const auto of_profiles = [&](size_t count, std::string_view what) {
      if (count > 0)
        notes.push_back(
            fmt::format("{} of {} have no record of {}", count, counted(summary.profiles, "profile"), what));
    };
    if (!has_rows) notes.emplace_back("no sample matches the filters");
    of_profiles(without_waits, "stalls");
    of_profiles(without_sizes, "memory or exits");
    if (times.lacks_functions())
      notes.emplace_back("of too many functions, some count only for their programs");
    return notes;
  }
};

void mention_deploy(Finding& finding, std::span<const Deploy> deploys) {
  const Deploy* latest = nullptr;
  for (const Deploy& deploy : deploys) {
    const nanoseconds after = finding.span.first - deploy.started;
    if (Program{deploy.host, deploy.comm} == finding.program && after > -5s && after < kAfterDeploy)
      latest = &deploy;
  }
  if (latest == nullptr) return;
  const nanoseconds after = std::chrono::floor<std::chrono::seconds>(finding.span.first - latest->started);
  finding.summary += fmt::format(" It began {} a deploy of {}.",
                                 after < 2s ? "with" : format_duration(after) + " after", latest->comm);
}

// A heap that grows makes its collections longer, and it is those that hurt.
void rank_pauses_before_growth(std::vector<Finding>& findings) {
  for (Finding& pause : findings) {
    if (!pause.chain || pause.chain->cause().activity.pause != Pause::kGc) continue;
    for (const Finding& growth : findings) {
      if (growth.kind == FindingKind::kMemory && growth.pid == pause.pid && growth.program == pause.program)
        pause.weight += growth.weight;
    }
  }
}

std::vector<Process> worth_drawing(std::vector<Process> all, std::span<const Finding> findings,
                                   WallTime since) {
  for (Process& process : all) {
    std::erase_if(process.sizes, [&](const Size& size) { return size.span.last <= since; });
  }
  std::erase_if(all, [](const Process& process) { return process.sizes.empty(); });
  std::ranges::stable_sort(all, std::greater(), [&](const Process& process) {
    const bool is_named = std::ranges::any_of(
        findings, [&](const Finding& finding) { return finding.bytes != 0 && finding.pid == process.pid; });
    return std::pair(is_named, process.peak_rss);
  });
  all.resize(std::min(all.size(), kMostDrawn));
  return all;
}

}  // namespace

Result<Report<FindingTable>> read_findings(Input input, size_t rows) {
  const TimeRange range = input.query.range;
  input.query.metric = kColumns.cpu;
  input.query.no_parked = false;
  Input wider = input;
  wider.keeps_process_rows = wider.query.spares_processes = true;
  if (range.since) {
    const nanoseconds length =
        std::min(range.last(), WallTime(std::chrono::system_clock::now())) - range.first();
    const nanoseconds past = std::chrono::ceil<std::chrono::seconds>(std::max(kPast, length / 4));
    wider.query.range.since = std::max(range.first() - past, WallTime());
  }
  Survey survey{
      .since = range.since, .growth = Growth(input.query.frames), .has_focus = !input.query.focus.empty()};
  Omissions omissions = WICK_TRY(read_into(wider, survey));
  omissions.range = range;
  omissions.due.since = range.since;
  if (survey.summary.profiles == 0)
    return Report<FindingTable>{{"findings", std::string(kCountUnit), {}, omissions}, {}};
  Summary& summary = survey.summary;
  summary.start = std::max(summary.start, range.since.value_or(summary.start));

  FindingTable table{.past = past_length(survey.times),
                     .has_several_hosts = survey.times.recorded().size() > 1,
                     .notes = survey.notes()};
  table.has_samples = survey.has_rows;
  if (input.hides_the_rest && !input.query.labels.empty())
    table.notes.emplace_back("this report has only some processes, so a cause in another one is missing");
  std::vector<Symptom> symptoms = find_symptoms(survey.times);
  if (symptoms.size() > kMostSymptoms) {
    table.notes.push_back(
        fmt::format("only the largest {} of {} symptoms were followed; narrow the range or add a filter",
                    kMostSymptoms, symptoms.size()));
    symptoms.resize(kMostSymptoms);
  }
  std::vector<TimeSpan> spans;
  spans.reserve(symptoms.size());
  for (const Symptom& symptom : symptoms) spans.push_back(evidence_span(symptom));
  const Activities activities = WICK_TRY(Activities::read(input, spans));
  if (activities.is_cut) table.notes.emplace_back(Activities::kCutNote);
  std::vector<TracedSymptom> traced;
  traced.reserve(symptoms.size());
  for (Symptom& symptom : symptoms) traced.push_back(trace(activities, std::move(symptom)));

  ProcessTable processes = std::move(survey.processes).table();
  std::vector<Finding>& findings = table.findings = find_causes(traced);
  std::ranges::move(find_growth_and_deaths(processes, survey.growth, {summary.start, summary.end}),
                    std::back_inserter(findings));
  rank_pauses_before_growth(findings);
  std::ranges::stable_sort(findings, std::greater(),
                           [](const Finding& one) { return std::pair(one.is_urgent, one.weight); });
  table.all = findings.size();
  if (rows != 0 && rows < findings.size()) findings.resize(rows);
  for (Finding& finding : findings) {
    mention_deploy(finding, processes.deploys);
    finding.command =
        command_line(finding.evidence, input, table.has_several_hosts ? finding.program.host : "");
  }
  table.sizes = worth_drawing(std::move(processes.processes), findings, summary.start);
  table.names = activities.names;
  table.names.push_back(survey.growth.names());
  summary.total = summary.whole = summary.records = static_cast<int64_t>(table.all);
  return Report<FindingTable>{{"findings", std::string(kCountUnit), summary, omissions}, std::move(table)};
}

nlohmann::json findings_json(const Report<FindingTable>& report) {
  nlohmann::json fields = header_json(report.header);
  fields.update({{"past_ns", report.body.past.count()},
                 {"notes", report.body.notes},
                 {"all_findings", report.body.all},
                 {"findings", nlohmann::json::array()}});
  for (const Finding& finding : report.body.findings) fields["findings"].push_back(finding_json(finding));
  return fields;
}

}  // namespace wick
