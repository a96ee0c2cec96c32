#include "profile/merge.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <optional>

#include "profile/saturate.h"

namespace wick {
namespace {

// Copies rows of one profile into a builder: each row once, and only if it is asked for.
class Copier {
 public:
  Copier(const Profile& from, ProfileBuilder& to)
      : from_(from),
        to_(to),
        strings_(from.strings.size()),
        functions_(from.functions.size()),
        locations_(from.locations.size()),
        stacks_(from.stacks.size()),
        label_sets_(from.label_sets.size()) {
    // All mappings, in order, since pprof takes the first for the main program.
    for (Mapping mapping : from.mappings) {
      mapping.file = string(mapping.file);
      mapping.build_id = string(mapping.build_id);
      mappings_.push_back(to.mapping(mapping));
    }
  }

  StackId stack(StackId id) {
    return once(stacks_[id], [&] {
      std::vector<LocationId> locations = from_.stacks[id];
      for (LocationId& entry : locations) entry = location(entry);
      return to_.stack(locations);
    });
  }

  LabelSetId label_set(LabelSetId id) {
    return once(label_sets_[id], [&] {
      std::vector<Label> labels = from_.label_sets[id];
      for (Label& label : labels)
        label = {string(label.key), string(label.text), label.number, string(label.unit)};
      return to_.label_set(labels);
    });
  }

 private:
  using Copy = std::optional<uint32_t>;

  template <typename Make>
  static uint32_t once(Copy& copy, const Make& make) {
    if (!copy) copy = make();
    return *copy;
  }

  StringId string(StringId id) {
    return once(strings_[id], [&] { return to_.string(from_.strings[id]); });
  }

  FunctionId function(FunctionId id) {
    return once(functions_[id], [&] {
      const Function& old = from_.functions[id];
      return to_.function({string(old.name), string(old.system_name), string(old.file), old.start_line});
    });
  }

  LocationId location(LocationId id) {
    return once(locations_[id], [&] {
      Location location = from_.locations[id];
      location.mapping = mappings_[location.mapping];
      for (Line& line : location.lines) line.function = function(line.function);
      return to_.location(location);
    });
  }

  const Profile& from_;
  ProfileBuilder& to_;
  std::vector<MappingId> mappings_;
  std::vector<Copy> strings_;
  std::vector<Copy> functions_;
  std::vector<Copy> locations_;
  std::vector<Copy> stacks_;
  std::vector<Copy> label_sets_;
};

std::string join(std::set<std::string> names) {
  names.erase("");
  return absl::StrJoin(names, ", ");
}

}  // namespace

void ProfileMerger::add(const Profile& profile) {
  add_header(profile);
  std::vector<size_t> columns;
  columns.reserve(profile.columns.size());
  for (const Column& column : profile.columns) columns.push_back(builder_.column(column));

  Copier copier(profile, builder_);
  std::vector<int64_t> row(builder_.profile().columns.size());
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& sample = profile.samples[i];
    const std::span<const int64_t> values = profile.values_of(i);
    for (size_t column = 0; column < columns.size(); ++column) row[columns[column]] = values[column];
    builder_.add({copier.stack(sample.stack), copier.label_set(sample.labels), sample.time, sample.until},
                 row);
  }
}

void ProfileMerger::add_header(const Profile& profile) {
  Profile& sum = builder_.profile();
  if (sum.columns.empty()) {
    sum.default_column = default_column_of(profile);
    sum.period_type = profile.period_type;
    sum.period = profile.period;
  }

  // A profile without a start has no place in time. Its duration counts only among others like it.
  if (profile.start == WallTime()) {
    if (sum.start == WallTime()) {
      sum.duration = std::chrono::nanoseconds(saturating_add(sum.duration.count(), profile.duration.count()));
    }
  } else if (sum.start == WallTime()) {
    sum.start = profile.start;
    sum.duration = profile.duration;
  } else {
    const WallTime end = std::max(sum.start + sum.duration, profile.start + profile.duration);
    sum.start = std::min(sum.start, profile.start);
    sum.duration = end - sum.start;
  }

  const Metadata& metadata = profile.metadata;
  hosts_.insert(metadata.host);
  kernels_.insert(metadata.kernel);
  cpu_models_.insert(metadata.cpu_model);
  sum.metadata.rates.insert(sum.metadata.rates.end(), metadata.rates.begin(), metadata.rates.end());
  for (const auto& [cause, count] : metadata.lost) sum.metadata.lost[cause] += count;
}

Profile ProfileMerger::finish() && {
  Metadata& metadata = builder_.profile().metadata;
  metadata.host = join(std::move(hosts_));
  metadata.kernel = join(std::move(kernels_));
  metadata.cpu_model = join(std::move(cpu_models_));

  // Each window opens with the rate in force, which is no change once the windows are joined.
  std::ranges::sort(metadata.rates, {}, [](const RateChange& r) { return std::pair(r.time, r.frequency); });
  const auto repeats = std::ranges::unique(metadata.rates, {}, &RateChange::frequency);
  metadata.rates.erase(repeats.begin(), repeats.end());
  return std::move(builder_.profile());
}

}  // namespace wick
