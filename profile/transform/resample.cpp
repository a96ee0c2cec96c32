#include "profile/transform/resample.h"

#include <algorithm>
#include <cmath>

#include "profile/pprof/pprof.h"
#include "profile/processes.h"
#include "profile/transform/folder.h"
#include "profile/transform/owners.h"
#include "profile/transform/room.h"

namespace wick {
namespace {

constexpr size_t kFewestRows = 100;

// In a file, a slot takes nearly as much as the rest of its row.
constexpr size_t kSlotRowsInFile = 2;

// Of an owner's room, what one kind keeps before stalls take the rest.
constexpr size_t kLeastShare = 16;
// The default column's rows count so many times, there and against other columns of samples.
constexpr size_t kDefaultColumnShares = 4;

// Of the room for stalls that are too many, what goes to the sums of the shorter ones.
constexpr size_t kFoldedStallsShare = 8;

// Of the whole room, what sizes and single exits may take if other rows want it too.
constexpr size_t kGaugeShare = 6;
constexpr size_t kExitShare = 16;

class Resampler {
 public:
  Resampler(const Profile& profile, uint64_t seed, ResampleRules rules)
      : profile_(profile), rules_(rules), folder_(profile, facts_, seed) {}

  Profile run(size_t room) && {
    room -= add_process_rows(room);
    std::vector<Owner> owners =
        owners_of(profile_, facts_, is_apart_, rules_.keeps_processes ? SIZE_MAX : room);
    std::vector<Claim> processes;
    std::vector<Claim> programs;
    std::vector<size_t> firsts;  // Each program's first owner.
    for (size_t i = 0; i < owners.size(); ++i) {
      Claim& own = processes.emplace_back(Claim{owners[i].least(), 0, owners[i].weight});
      for (const RowsOfKind& kind : owners[i].kinds) own.wants += whole_size(kind);
      if (i == 0 || owners[i].program != owners[i - 1].program) {
        programs.push_back({.weight = 0});
        firsts.push_back(i);
      }
      Claim& all = programs.back();
      all = {all.has + own.has, all.wants + own.wants, all.weight + own.weight};
    }
    firsts.push_back(owners.size());
    share_fairly(programs, room);
    for (size_t i = 0; i < programs.size(); ++i)
      share_fairly(std::span(processes).subspan(firsts[i], firsts[i + 1] - firsts[i]), programs[i].has);
    for (size_t i = 0; i < owners.size(); ++i) add(owners[i].kinds, processes[i]);
    return std::move(folder_).finish();
  }

 private:
  // Sizes do not add up, and a kill must not vanish in a sum. Returns how many rows they take.
  size_t add_process_rows(size_t room) {
    std::vector<GaugeRow> gauges = gauge_rows(profile_);
    const ProcessRows rows(profile_);
    size_t others = 0;
    for (size_t i = 0; i < is_apart_.size(); ++i) {
      is_apart_[i] = rows.gauge(i).has_value();
      others += is_apart_[i] || rows.is_single_exit(i) ? 0 : 1;
    }
    const size_t spare = room - std::min(room, others);
    std::vector<uint32_t> exits = notable_exits(profile_, std::max(room / kExitShare, spare / 2));
    for (const uint32_t row : exits) is_apart_[row] = true;
    folder_.keep(exits);
    const size_t all_gauges = gauges.size();
    thin_gauges(gauges, std::max(room / kGaugeShare, spare - std::min(spare, exits.size())));
    folder_.replace(all_gauges, gauges);
    return exits.size() + gauges.size();
  }

  [[nodiscard]] size_t whole_size(const RowsOfKind& kind) const {
    if (kind.kind.role != Role::kSample) return kind.rows.size();
    size_t size = 0;
    for (const uint32_t row : kind.rows) size += profile_.samples[row].has_fine_time() ? rules_.slot_rows : 1;
    return size;
  }

  void add(std::span<RowsOfKind> kinds, const Claim& owner) {
    if (owner.has >= owner.wants) {
      for (RowsOfKind& kind : kinds) folder_.keep(kind.rows);
      return;
    }
    std::vector<Folder::Needs> needs;
    for (RowsOfKind& kind : kinds) {
      folder_.sort(kind.rows);
      needs.push_back(folder_.needs(kind.rows));
    }
    const std::vector<Claim> rooms = divide(kinds, needs, owner.has);
    for (size_t i = 0; i < kinds.size(); ++i) add(kinds[i], needs[i], rooms[i].has);
  }

  // One owner's room among its kinds, in rounds from the last thing to give up to the first.
  [[nodiscard]] std::vector<Claim> divide(std::span<const RowsOfKind> kinds,
                                          std::span<const Folder::Needs> needs, size_t room) const {
    std::vector<Claim> claims;
    std::vector<size_t> wholes;
    size_t left = room;
    for (const RowsOfKind& kind : kinds) {
      const bool is_default = profile_.columns[kind.kind.column].name == default_column_;
      claims.push_back({.has = kind.least(), .weight = is_default ? kDefaultColumnShares : 1.0});
      wholes.push_back(whole_size(kind));
      left -= kind.least();
    }
    const auto round = [&](size_t most, const auto& wanted) {
      for (size_t i = 0; i < kinds.size(); ++i) claims[i].wants = std::min<size_t>(wanted(i), wholes[i]);
      left -= share_out(claims, most);
    };
    const auto all_of = [&](Role role) {
      return [&, role](size_t i) { return kinds[i].kind.role == role ? wholes[i] : 0; };
    };
    // For what is of no use in part.
    const auto if_within = [&](size_t most, size_t i, size_t wanted) {
      return wanted <= claims[i].has + most ? wanted : 0;
    };
    const auto is_sample = [&](size_t i) { return kinds[i].kind.role == Role::kSample; };

    round(left - left / 4, [&](size_t i) { return needs[i].minutes + kinds[i].least() - 1; });
    round(left / 2, [&](size_t i) { return room * static_cast<size_t>(claims[i].weight) / kLeastShare; });
    round(left, all_of(Role::kStall));
    round(left / 2, [&](size_t i) { return if_within(left / 2, i, needs[i].threads * 4 / 3 + 1); });
    round(left, [&](size_t i) { return is_sample(i) ? needs[i].stacks : 0; });
    round(left, [&](size_t i) { return is_sample(i) ? if_within(left, i, wholes[i]) : 0; });
    round(left, all_of(Role::kWait));
    round(left, all_of(Role::kParked));
    return claims;
  }

  void add(RowsOfKind& kind, const Folder::Needs& needs, size_t room) {
    Folder::Rows rows = kind.rows;
    if (room >= whole_size(kind)) return folder_.keep(rows);
    if (kind.kind.role == Role::kStall) {
      const size_t kept = room - std::max(room / kFoldedStallsShare, std::min(needs.minutes, room / 2));
      put_longest_first(profile_, facts_, rows, kept);
      folder_.keep(rows.first(kept));
      rows = rows.subspan(kept);
      room -= kept;
      folder_.sort(rows);
    }
    folder_.fold(rows, kind.kind.column, room);
  }

  const Profile& profile_;
  ResampleRules rules_;
  std::string default_column_ = default_column_of(profile_);
  std::vector<LabelFacts> facts_ = label_facts(profile_);
  std::vector<bool> is_apart_ = std::vector<bool>(profile_.samples.size());
  Folder folder_;
};

}  // namespace

Profile resample(const Profile& profile, size_t max_rows, uint64_t seed, ResampleRules rules) {
  return Resampler(profile, seed, rules).run(std::min<size_t>(max_rows, UINT32_MAX));
}

uint64_t loss_of(const Profile& profile, std::string_view cause) {
  const auto loss = profile.metadata.lost.find(std::string(cause));
  return loss == profile.metadata.lost.end() ? 0 : loss->second;
}

Fitted encode_within(const Profile& profile, size_t max_bytes, uint64_t seed) {
  Fitted fitted{encode_pprof(profile)};
  fitted.full_size = fitted.bytes.size();
  size_t rows = profile.samples.size();
  if (rows > 0) fitted.full_size += fitted.full_size * loss_of(profile, "detail") / rows;
  if (fitted.bytes.size() <= max_bytes || rows <= kFewestRows) return fitted;
  const std::vector<LabelFacts> facts = label_facts(profile);
  for (const Sample& row : profile.samples)
    rows += row.has_fine_time() && !is_stall(row, facts) ? kSlotRowsInFile - 1 : 0;
  // Names shrink more slowly than rows do, so each try cuts deeper than the last.
  for (double power = 1; fitted.bytes.size() > max_bytes && rows > kFewestRows; power += 0.5) {
    const double ratio = static_cast<double>(max_bytes) / static_cast<double>(fitted.bytes.size());
    rows =
        std::max(kFewestRows, static_cast<size_t>(static_cast<double>(rows) * std::pow(ratio * 0.95, power)));
    const Profile smaller = resample(profile, rows, seed, {.slot_rows = kSlotRowsInFile});
    fitted.bytes = encode_pprof(smaller);
    fitted.rows_folded = profile.samples.size() - smaller.samples.size();
    fitted.stalls_folded = loss_of(smaller, kFoldedStalls) - loss_of(profile, kFoldedStalls);
  }
  return fitted;
}

}  // namespace wick
