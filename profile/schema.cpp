#include "profile/schema.h"

#include <algorithm>
#include <array>
#include <bit>

namespace wick {
namespace {

// The members of a struct that has only `Spec`s.
template <class Spec, class Table>
auto members_of(const Table& table) {
  return std::bit_cast<std::array<Spec, sizeof(Table) / sizeof(Spec)>>(table);
}

}  // namespace

std::span<const ColumnSpec> all_columns() {
  static const auto all = members_of<ColumnSpec>(kColumns);
  return all;
}

std::span<const LabelSpec> all_labels() {
  static const auto all = members_of<LabelSpec>(kLabels);
  return all;
}

ColumnSpec column_spec(std::string_view name) {
  const std::span<const ColumnSpec> all = all_columns();
  if (const auto own = std::ranges::find(all, name, &ColumnSpec::name); own != all.end()) return *own;
  for (const ColumnSpec& like : {kColumns.inuse_space, kColumns.alloc_space, kColumns.mpi_time}) {
    if (name.starts_with(like.name.substr(0, like.name.find('_') + 1)))
      return {.subject = like.subject, .kind = like.kind, .counted_by = like.counted_by};
  }
  return {};
}

LabelSpec label_spec(std::string_view key) {
  const std::span<const LabelSpec> all = all_labels();
  const auto own = std::ranges::find(all, key, &LabelSpec::name);
  return own != all.end() ? *own : LabelSpec();
}

bool is_summarized_label(std::string_view key) {
  constexpr auto kNarrower =
      std::to_array<std::string_view>({kLabels.comm, kLabels.exe, kLabels.cgroup, kLabels.unwind,
                                       kLabels.jit_lacks, kLabels.wait, kLabels.parked});
  return label_spec(key).scope <= LabelScope::kService || std::ranges::count(kNarrower, key) != 0;
}

bool is_reserved_label(std::string_view key) {
  const LabelSpec label = label_spec(key);
  return label.scope != LabelScope::kHost && label.is_reserved;
}

bool is_part_of(std::string_view sum, std::string_view column) {
  const ThreadStates part = column_spec(column).states;
  return sum != column && std::has_single_bit(part) && (column_spec(sum).states & part) != 0;
}

// These two are asked for each sample, so they do not search the table. A test holds them to it.
bool is_snapshot(std::string_view column) { return column.starts_with("inuse_"); }
bool is_gauge(std::string_view column) { return column == kColumns.rss || column == kColumns.cgroup_memory; }

bool has_snapshot_column(const Profile& profile) {
  return std::ranges::any_of(profile.columns, is_snapshot, &Column::name);
}

bool has_snapshot(const Profile& profile, size_t sample) {
  const std::span<const int64_t> values = profile.values_of(sample);
  for (size_t column = 0; column < values.size(); ++column) {
    if (values[column] != 0 && is_snapshot(profile.columns[column].name)) return true;
  }
  return false;
}

}  // namespace wick
