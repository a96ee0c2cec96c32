#include "profile/transform/owners.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "profile/look_up.h"
#include "profile/schema.h"
#include "profile/transform/room.h"

namespace wick {
namespace {

std::vector<uint32_t>& rows_of(Owner& owner, const RowKind& kind) {
  const auto at = std::ranges::lower_bound(owner.kinds, kind, {}, &RowsOfKind::kind);
  return (at != owner.kinds.end() && at->kind == kind ? at : owner.kinds.insert(at, {kind}))->rows;
}

std::vector<Owner> processes_of(const Profile& profile, std::span<const LabelFacts> facts,
                                const std::vector<bool>& is_apart) {
  std::vector<size_t> columns(profile.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_partition(columns,
                                [&](size_t c) { return profile.columns[c].name != kColumns.samples; });
  std::vector<Role> roles;
  roles.reserve(columns.size());
  for (const Column& column : profile.columns)
    roles.push_back(column_spec(column.name).subject == Subject::kWaiting ? Role::kWait : Role::kSample);
  const size_t favoured = column_index(profile, default_column_of(profile));
  const bool has_levels = has_snapshot_column(profile);

  std::vector<Owner> owners;
  for (uint32_t index = 0; index < profile.samples.size(); ++index) {
    const std::span<const int64_t> values = profile.values_of(index);
    const auto column = std::ranges::find_if(columns, [&](size_t c) { return values[c] != 0; });
    if (column == columns.end() || is_apart[index]) continue;
    const Sample& row = profile.samples[index];
    const LabelFacts& own = facts[row.labels];
    RowKind kind{is_stall(row, facts) ? Role::kStall : roles[*column], *column, row.has_time()};
    if (own.is_parked && kind.role != Role::kSample) kind.role = Role::kParked;
    if (has_levels && has_snapshot(profile, index)) kind.snapshot = row.time;
    if (own.process >= owners.size()) owners.resize(own.process + 1);
    Owner& owner = owners[own.process];
    owner.program = own.program;
    owner.weight += std::abs(static_cast<double>(values[favoured]));
    rows_of(owner, kind).push_back(index);
  }
  return owners;
}

// Leaves out those without rows, and puts the heaviest of each program first.
void tidy(std::vector<Owner>& owners) {
  std::erase_if(owners, [](const Owner& owner) { return owner.kinds.empty(); });
  std::ranges::stable_sort(owners, {},
                           [](const Owner& owner) { return std::pair(owner.program, -owner.weight); });
}

// Joins owners until they need at most `allowed` rows. `least` is what they need now.
void join_owners(std::vector<Owner>& owners, size_t least, size_t allowed) {
  const auto join = [&](Owner& from, Owner& into) {
    if (least <= allowed || &from == &into) return;
    least -= from.least() + into.least();
    for (const RowsOfKind& kind : std::exchange(from.kinds, {}))
      std::ranges::copy(kind.rows, std::back_inserter(rows_of(into, kind.kind)));
    into.weight += from.weight;
    least += into.least();
  };

  // Each program's processes go into its lightest. Those with the most heavier ones beside them go first.
  struct Move {
    size_t heavier;
    Owner* from;
    Owner* into;
  };
  std::vector<Move> moves;
  for (auto first = owners.begin(); first != owners.end();) {
    const auto end = std::ranges::upper_bound(first, owners.end(), first->program, {}, &Owner::program);
    for (size_t heavier = 0; first != end; ++first) moves.push_back({heavier++, &*first, &*(end - 1)});
  }
  std::ranges::stable_sort(moves, std::greater(),
                           [](const Move& move) { return std::pair(move.heavier, -move.from->weight); });
  for (const Move& move : moves) join(*move.from, *move.into);
  tidy(owners);

  std::ranges::stable_sort(owners, {}, &Owner::weight);
  for (Owner& owner : owners) join(owner, owners[0]);
  tidy(owners);
}

}  // namespace

size_t Owner::least() const {
  size_t sum = 0;
  for (const RowsOfKind& kind : kinds) sum += kind.least();
  return sum;
}

std::vector<Owner> owners_of(const Profile& profile, std::span<const LabelFacts> facts,
                             const std::vector<bool>& is_apart, size_t room) {
  std::vector<Owner> owners = processes_of(profile, facts, is_apart);
  tidy(owners);
  size_t least = 0;
  for (const Owner& owner : owners) least += owner.least();
  if (profile.samples.size() > room && !leaves_room(least, room)) join_owners(owners, least, room / 2);
  return owners;
}

}  // namespace wick
