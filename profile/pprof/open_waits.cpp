#include "profile/pprof/open_waits.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "profile/look_up.h"
#include "profile/pprof/gzip.h"
#include "profile/profile_builder.h"
#include "profile/saturate.h"
#include "profile/transform/copier.h"

namespace wick {
namespace {

// Rows with a value in one column each.
struct SparseRows {
  void add(const Sample& row, size_t column, int64_t value) {
    if (value == 0 || column >= width) return;
    rows.push_back(row);
    values.resize(rows.size() * width);
    values[values.size() - width + column] = value;
  }

  size_t width = 0;
  std::vector<Sample> rows;
  std::vector<int64_t> values;
};

// Returns whether any time is left of it.
bool extend(Sample& marker, std::vector<int64_t>& values, WallTime end) {
  const WallTime start = marker.stretch().first;
  if (!marker.has_fine_time() || start <= WallTime() || start >= end) return false;
  marker.set_stretch({start, end});
  for (int64_t& value : values) {
    const __int128_t time = __int128_t{value} * (end - start).count();
    value = static_cast<int64_t>(std::clamp<__int128_t>(time, 0, INT64_MAX));
  }
  return std::ranges::any_of(values, [](int64_t value) { return value > 0; });
}

}  // namespace

Profile with_open_waits(Profile profile, const OpenRows& open) {
  if (open.waits.empty()) return profile;
  SparseRows extra{profile.columns.size()};
  for (const auto& wait : open.waits) extra.add(wait.row, column_index(profile, wait.column), wait.amount);
  // No open wait is among the profile's rows, so the builder need not look through those.
  std::vector<Sample> samples = std::exchange(profile.samples, {});
  std::vector<int64_t> values = std::exchange(profile.values, {});
  ProfileBuilder builder(std::move(profile));
  Copier copier(*open.names, builder);
  for (const Sample& row : extra.rows) samples.push_back(copier.sample(row));
  values.insert(values.end(), extra.values.begin(), extra.values.end());
  Profile joined = std::move(builder.profile());
  joined.samples = std::move(samples);
  joined.values = std::move(values);
  return joined;
}

std::string encode_quickly(const Profile& profile) {
  std::vector<uint32_t> samples(profile.samples.size());
  std::iota(samples.begin(), samples.end(), 0);
  return gzip_quickly(PprofWriter(profile).write(std::move(samples), {}));
}

std::string MarkerWriter::write(const OpenRows& open) {
  std::string message;
  if (open.names != names_) {
    message = change_to({});
    writer_.reset();
    names_ = open.names;
    if (names_) writer_.emplace(*names_, file_);
  }
  Markers wanted;
  for (const OpenRow& wait : open.waits) {
    wanted[{wait.row.stack, wait.marker_labels, wait.row.stretch().first,
            column_index(profile_, wait.column)}] += wait.threads;
  }
  return message + change_to(std::move(wanted));
}

std::string MarkerWriter::change_to(Markers wanted) {
  if (wanted == written_) return {};
  Markers changes = wanted;
  for (const auto& [marker, threads] : std::exchange(written_, std::move(wanted))) changes[marker] -= threads;
  SparseRows changed{profile_.columns.size()};
  for (const auto& [marker, threads] : changes) {
    const auto& [stack, labels, start, column] = marker;
    Sample row{stack, labels};
    row.set_stretch({start, start});
    changed.add(row, column, threads);
  }
  return writer_ ? writer_->write_rows(changed.rows, changed.values) : std::string();
}

Profile resolve_markers(Profile profile, bool is_whole) {
  if (std::ranges::count(profile.strings, kMarkerLabel) == 0) return profile;
  std::vector<bool> is_marker;
  is_marker.reserve(profile.label_sets.size());
  for (std::vector<Label>& labels : profile.label_sets) {
    is_marker.push_back(std::erase_if(labels, [&](const Label& label) {
                          return profile.strings[label.key] == kMarkerLabel;
                        }) > 0);
  }
  ProfileBuilder builder(header_of(profile));
  Copier copier(profile, builder);
  for (MappingId mapping = 0; mapping < profile.mappings.size(); ++mapping) copier.mapping(mapping);
  const WallTime end{std::chrono::nanoseconds(
      saturating_add(profile.start.time_since_epoch().count(), profile.duration.count()))};
  std::vector<int64_t> values;
  for (size_t index = 0; index < profile.samples.size(); ++index) {
    Sample row = profile.samples[index];
    values.assign(profile.values_of(index).begin(), profile.values_of(index).end());
    if (!is_marker[row.labels] || (is_whole && extend(row, values, end)))
      builder.add(copier.sample(row), values);
  }
  return std::move(builder.profile());
}

}  // namespace wick
