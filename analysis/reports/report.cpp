#include "analysis/reports/report.h"

#include <nlohmann/json.hpp>

#include "analysis/query/range_cut.h"
#include "profile/history.h"
#include "profile/metric.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "profile/transform/merge.h"

namespace wick {

std::vector<Episode> ReportHeader::episodes() const {
  std::vector<Episode> all = summary.episodes();
  if (summary.spans.empty() || summary.start == WallTime()) return all;
  const auto add_gap = [&all](WallTime from, WallTime to) {
    // A range is mostly in whole seconds, and a recording is not.
    if (to - from > std::chrono::seconds(1)) all.push_back({EpisodeKind::kGap, from, to - from});
  };
  const TimeRange& due = omissions.due;
  if (due.since) add_gap(due.first(), summary.start);
  if (due.until) add_gap(summary.end, due.last());
  join_episodes(all);
  return all;
}

bool ReportHeader::has_parked() const {
  // The amount is blocked time, and would be taken for that of the running stalls.
  if (metric == kColumns.overrun && !shows_waits) return false;
  return includes_blocked(metric) || (omissions.parked_is_left_out && omissions.parked > 0);
}

std::chrono::nanoseconds ReportHeader::waits_estimated_below() const {
  // Running stalls come from CPU samples.
  const bool has_waits = column_spec(metric).subject == Subject::kWaiting && metric != kColumns.overrun;
  return has_waits || shows_waits ? summary.waits_estimated_below : std::chrono::nanoseconds();
}

// The filter has given each second that it cut rows of its own.
int64_t ReportHeader::spread() const {
  if (is_level(metric)) return 0;
  const auto cuts = [](std::optional<WallTime> end, const Summary::CoarseSecond& edge) {
    return end && *end != second_of(*end) && second_of(*end) == edge.second;
  };
  const Summary::CoarseSecond& first = summary.first_coarse;
  const Summary::CoarseSecond& last = summary.last_coarse;
  const int64_t head = cuts(omissions.range.since, first) ? first.amount : 0;
  const int64_t tail = cuts(omissions.range.until, last) ? last.amount : 0;
  return first.second == last.second && head != 0 ? head : saturating_add(head, tail);
}

Result<ReportHeader> read_to_save(Input input, IfEmpty if_empty, const VisitProfile& visit) {
  input.needs_named_files = true;
  Metric metric(input.query.metric);
  Summary summary;
  size_t samples = 0;
  const Omissions omissions = WICK_TRY(read_input(input, [&](const Profile& profile) -> Result<> {
    // A merged pprof keeps columns of one name and two units apart.
    const Result<std::vector<int64_t>> weights = metric.weigh(profile);
    summary.add(profile, weights ? std::span(*weights) : std::span<const int64_t>());
    samples += profile.samples.size();
    return visit(profile);
  }));
  if (samples == 0) {
    const Error why = explain_empty(input, summary.profiles);
    if (summary.profiles == 0 || if_empty == IfEmpty::kFail) return Failure(why);
    input.warn(why);
  }
  return ReportHeader{metric.name(), metric.unit(), std::move(summary), omissions};
}

Result<Report<Profile>> read_merged(Input input, IfEmpty if_empty) {
  input.keeps_process_rows = true;
  ProfileMerger merger;
  ReportHeader header = WICK_TRY(read_to_save(input, if_empty, [&merger](const Profile& profile) -> Result<> {
    merger.add(profile);
    return {};
  }));
  Profile merged = std::move(merger).finish();
  cut_stalls(input.query.range, merged);
  if (header.omissions.skipped > 0) merged.metadata.lost["skipped_files"] += header.omissions.skipped;
  if (!input.query.metric.empty()) WICK_CHECK(set_default_metric(merged, input.query.metric));
  return Report<Profile>{std::move(header), std::move(merged)};
}

nlohmann::json header_json(const ReportHeader& header) {
  const Summary& summary = header.summary;
  nlohmann::json fields{{"metric", header.metric},
                        {"unit", header.unit},
                        {"total", summary.total},
                        {"whole", summary.whole},
                        {"kernel", summary.kernel},
                        {"samples", summary.samples},
                        {"records", summary.records},
                        {"lost", summary.lost},
                        {"episodes", episodes_json(header.episodes())},
                        {"profiles", summary.profiles},
                        {"start_ns", summary.start.time_since_epoch().count()},
                        {"duration_ns", (summary.end - summary.start).count()}};
  if (header.omissions.skipped != 0) fields["skipped"] = header.omissions.skipped;
  if (const int64_t below = header.waits_estimated_below().count(); below != 0)
    fields["waits_estimated_below_ns"] = below;
  if (header.spread() != 0) fields["spread"] = header.spread();
  if (is_level(header.metric))
    fields.update({{"level", true}, {"earlier_snapshots", header.omissions.has_earlier_snapshots}});
  if (header.has_parked()) {
    const Omissions& omissions = header.omissions;
    fields["parked"] = omissions.parked_is_left_out ? 0 : omissions.parked;
    fields["parked_left_out"] = omissions.parked_is_left_out ? omissions.parked : 0;
  }
  return fields;
}

nlohmann::json episodes_json(std::span<const Episode> episodes) {
  nlohmann::json list = nlohmann::json::array();
  for (const Episode& episode : episodes) {
    list.push_back({{"kind", name_of(episode.kind)},
                    {"start_ns", episode.start.time_since_epoch().count()},
                    {"duration_ns", episode.length.count()},
                    {"text", episode.text}});
  }
  return list;
}

std::string json_text(const nlohmann::json& value, int indent) {
  return value.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace wick
