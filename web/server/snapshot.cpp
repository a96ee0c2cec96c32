#include "web/server/snapshot.h"

#include <fmt/core.h>

#include "analysis/query/folded_profile.h"
#include "analysis/query/range_cut.h"
#include "analysis/query/whole_run.h"
#include "analysis/reports/call_stacks.h"
#include "analysis/reports/report.h"
#include "profile/history.h"
#include "profile/names.h"
#include "profile/processes.h"
#include "profile/schema.h"
#include "runtimes/parked/parked_waits.h"
#include "web/server/tree_json.h"

namespace wick {

using nlohmann::json;

namespace {

using namespace std::chrono_literals;

constexpr std::array kEntryFields{"stacks", "label_sets", "timings", "lengths", "parked"};

// Its entry and its time, and what a selection in the page adds to them.
constexpr size_t kNumbersOfARow = 5;

// As Timing in web/ui/offline/snapshot.ts.
int64_t timing_of(const Sample& sample, const StallRows& stalls) {
  if (!sample.has_time()) return 0;
  if (!sample.has_fine_time()) return 1;
  return stalls.has(sample) ? 3 : 2;
}

json metric_json(std::string_view name) {
  const ColumnSpec metric = column_spec(name);
  json parts = json::array();
  for (const ColumnSpec& column : all_columns()) {
    if (is_part_of(name, column)) parts.push_back(column.name);
  }
  return {{"name", name},
          {"is_wait", metric.subject == Subject::kWaiting},
          {"is_heap", metric.subject == Subject::kHeap},
          {"counted_by", metric.counted_by},
          {"parts", parts}};
}

json label_json(const LabelSpec& label) {
  return {{"name", label.name},
          {"is_task_name", label.is_task_name},
          {"is_of_sample", label.scope == LabelScope::kSample},
          {"is_of_wait", column_spec(label.column).subject == Subject::kWaiting}};
}

}  // namespace

uint32_t Snapshot::Table::id(const std::vector<int64_t>& row) {
  const auto [known, is_new] = ids_.try_emplace(row, ids_.size());
  if (is_new) rows.push_back(row);
  return known->second;
}

uint32_t Snapshot::StackTree::child(uint32_t parent, uint32_t location) {
  const auto [known, is_new] = ids_.try_emplace(std::pair(parent, location), up.size());
  if (is_new) {
    up.push_back(known->second - parent);
    locations.push_back(location);
  }
  return known->second;
}

// From one profile's ids to the snapshot's. Only what a sample uses is copied, so nothing that was filtered
// out is in the file.
class Snapshot::ProfileRows {
 public:
  ProfileRows(Snapshot& snapshot, const Profile& profile)
      : snapshot_(snapshot),
        profile_(profile),
        locations_(profile.locations.size()),
        stacks_(profile.stacks.size()),
        label_sets_(profile.label_sets.size()) {}

  uint32_t stack(StackId id) {
    if (stacks_[id]) return *stacks_[id];
    const auto& frames = profile_.stacks[id];
    uint32_t node = 0;
    for (size_t i = frames.size(); i-- > 0;) node = snapshot_.stacks_.child(node, location(frames[i]));
    return stacks_[id].emplace(node);
  }

  uint32_t label_set(LabelSetId id) {
    if (label_sets_[id]) return *label_sets_[id];
    std::vector<int64_t> row;
    for (const Label& label : profile_.label_sets[id])
      row.insert(row.end(), {name(profile_.strings[label.key]), name(label_value(profile_, label))});
    return label_sets_[id].emplace(snapshot_.label_sets_.id(row));
  }

 private:
  uint32_t name(std::string_view text) { return snapshot_.names_.id(text); }

  uint32_t location(LocationId id) {
    if (locations_[id]) return *locations_[id];
    const Location& place = profile_.locations[id];
    std::vector<int64_t> row{name(profile_.strings[profile_.mappings[place.mapping].file]),
                             name(fmt::format("{:x}", offset_of(profile_, place))), !place.lines.empty(),
                             name(profile_.strings[profile_.mappings[place.mapping].build_id])};
    const std::vector<Call> calls = calls_at(profile_, place, snapshot_.names_);
    for (size_t i = 0; i < calls.size(); ++i) {
      const Line* const line = place.lines.empty() ? nullptr : &place.lines[i];
      row.insert(row.end(),
                 {frame_number(calls[calls.size() - 1 - i]),
                  name(line != nullptr ? profile_.strings[profile_.functions[line->function].file] : ""),
                  line != nullptr ? line->line : 0,
                  line != nullptr ? profile_.functions[line->function].start_line : 0});
    }
    return locations_[id].emplace(snapshot_.locations_.id(row));
  }

  Snapshot& snapshot_;
  const Profile& profile_;
  std::vector<std::optional<uint32_t>> locations_;
  std::vector<std::optional<uint32_t>> stacks_;
  std::vector<std::optional<uint32_t>> label_sets_;
};

void Snapshot::add_folded(const Profile& profile, ProfileRows& ids, FrameLevel level) {
  Profile folded = profile;
  fold_frames(folded, level);
  ProfileRows folded_ids(*this, folded);
  std::vector<uint32_t>& stacks = folded_[static_cast<size_t>(level)];
  for (StackId id = 0; id < folded.stacks.size(); ++id) {
    if (!folded.fold_of(id).has_frames) continue;
    const uint32_t whole = ids.stack(id);
    stacks.resize(std::max<size_t>(stacks.size(), whole + 1));
    stacks[whole] = folded_ids.stack(id);
  }
}

json Snapshot::readings_json(const Profile& profile, const Readings& readings,
                             std::span<const size_t> entries) {
  json all = json::array();
  for (const Reading& reading : readings.all) {
    all.push_back({{"host", readers_.id(reading.host)},
                   {"process", readers_.id(reading.process)},
                   {"began_ns", reading.began.time_since_epoch().count()},
                   {"taken_ns", reading.taken.time_since_epoch().count()},
                   {"second", reading.taken.time_since_epoch() / std::chrono::seconds(1)},
                   {"samples", json::array()}});
  }
  for (size_t i = 0; i < profile.samples.size() && !all.empty(); ++i) {
    if (has_snapshot(profile, i)) all[readings.of(profile.samples[i])]["samples"].push_back(entries[i]);
  }
  return all;
}

Result<> Snapshot::add(const Profile& profile, const Readings& readings, size_t file) {
  const size_t width = profile.columns.size();
  const std::optional<size_t> blocked = find_column(profile, kColumns.blocked);
  const std::optional<size_t> overrun = find_column(profile, kColumns.overrun);
  ParkedWaits waits(profile);
  const StallRows stalls(profile);
  ProfileRows ids(*this, profile);
  const UnixSecond start = second_of(profile.start);
  const auto timed = std::ranges::find_if(profile.samples, &Sample::has_time);
  const UnixSecond origin =
      start != kNoTime || timed == profile.samples.end() ? start : second_of(timed->stretch().first);

  std::vector<json> columns(kEntryFields.size() + width, json::array());
  absl::flat_hash_map<std::vector<int64_t>, size_t> known;
  std::vector<size_t> entries;
  json rows = json::array();
  json times = json::array();
  WallTime previous = origin;
  std::vector<int64_t> entry;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    if (numbers_ + 2 * stacks_.up.size() > kMostNumbers)
      return fail("the selection is too large for one page",
                  "choose a shorter range or one process, or use `wick web`");
    Sample sample = profile.samples[i];
    const std::span<const int64_t> values = profile.values_of(i);
    const bool may_be_parked = (blocked && values[*blocked] != 0) || (overrun && values[*overrun] != 0);
    const bool is_parked = may_be_parked && waits.is_parked(sample);
    if (stalls.has(sample)) sample.set_stretch(range_.part_of(sample.stretch()));
    const TimeSpan span = sample.has_time() ? sample.stretch() : TimeSpan{previous, previous};
    entry = {ids.stack(sample.stack), ids.label_set(sample.labels), timing_of(sample, stalls),
             span.length() / 1us, is_parked ? 1 : 0};
    entry.insert(entry.end(), values.begin(), values.end());
    // An entry belongs to one reading.
    if (!readings.all.empty() && has_snapshot(profile, i)) entry.push_back(number_of(sample.time));
    const auto [place, is_new] = known.try_emplace(entry, known.size());
    for (size_t field = 0; is_new && field < columns.size(); ++field) columns[field].push_back(entry[field]);
    numbers_ += kNumbersOfARow + (is_new ? columns.size() : 0);
    entries.push_back(place->second);
    rows.push_back(is_new ? 0 : place->second + 1);
    times.push_back((span.first - std::exchange(previous, span.first)) / 1us);
  }
  rows_ += profile.samples.size();
  for (const FrameLevel level : {FrameLevel::kScript, FrameLevel::kApp}) add_folded(profile, ids, level);

  const Metadata& metadata = profile.metadata;
  json rates = json::array();
  for (const RateChange& rate : metadata.rates)
    rates.push_back({(rate.time - origin).count(), rate.frequency, estimated_below(rate).count()});
  json& fields =
      profiles_.emplace_back(json{{"file", file},
                                  {"host", metadata.host},
                                  {"start", number_of(start)},
                                  {"origin", number_of(origin)},
                                  {"offset_ns", (profile.start - start).count()},
                                  {"duration_ns", profile.duration.count()},
                                  {"is_wicks", !metadata.rates.empty()},
                                  {"is_window", readings.is_window},
                                  {"runs", may_be_run(metadata) ? json() : json(metadata.runs.value_or(0))},
                                  {"readings", readings_json(profile, readings, entries)},
                                  {"rates", std::move(rates)},
                                  {"default_column", default_column_of(profile)},
                                  {"period_type", profile.period_type.name},
                                  {"period", profile.period},
                                  {"lost", metadata.lost},
                                  {"episodes", episodes_json(metadata.episodes)},
                                  {"columns", json::array()}});
  fields["rows"] = std::move(rows);
  fields["times"] = std::move(times);
  size_t next = 0;
  for (const char* const name : kEntryFields) fields[name] = std::move(columns[next++]);
  for (const Column& column : profile.columns) {
    json values = std::move(columns[next++]);
    if (describes_processes(column.name)) continue;  // The page does not get their rows.
    fields["columns"].push_back(
        {{"name", column.name}, {"unit", column.unit}, {"is_level", is_level(column.name)}});
    metrics_.insert(column.name);
    fields["columns"].back()["values"] = std::move(values);
  }
  return {};
}

json Snapshot::finish() && {
  json fields{{"names", names_.names()}};
  for (const ColumnSpec& column : all_columns()) metrics_.emplace(column.name);
  for (const std::string& name : metrics_) fields["metrics"].push_back(metric_json(name));
  for (const LabelSpec& label : all_labels()) fields["labels"].push_back(label_json(label));
  fields["locations"] = std::move(locations_.rows);
  fields["stacks"] = {{"up", stacks_.up}, {"locations", stacks_.locations}};
  for (const FrameLevel level : {FrameLevel::kScript, FrameLevel::kApp}) {
    json& pairs = fields["folded"][std::string(name_of(level))] = json::array();
    const std::vector<uint32_t>& stacks = folded_[static_cast<size_t>(level)];
    for (size_t whole = 0; whole < stacks.size(); ++whole) {
      if (stacks[whole] != 0) pairs.insert(pairs.end(), {whole, stacks[whole]});
    }
  }
  fields["label_sets"] = std::move(label_sets_.rows);
  fields["profiles"] = std::move(profiles_);
  return fields;
}

}  // namespace wick
