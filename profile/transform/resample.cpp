#include "profile/transform/resample.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "profile/history.h"
#include "profile/pprof/pprof.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "profile/transform/copier.h"

namespace wick {
namespace {

constexpr size_t kFewestRows = 100;

// The default column's rows get this many shares of the room, and each other column's one.
constexpr size_t kDefaultColumnShares = 3;

struct Row {
  uint32_t index;
  double amount;  // In the column of its kind.
  double weight;  // Its largest share of any column, so that a row with many page faults is heavy too.
};

double magnitude(int64_t value) { return std::abs(static_cast<double>(value)); }

void weigh(const Profile& profile, std::span<Row> rows, size_t kind) {
  for (size_t column = 0; column < profile.columns.size(); ++column) {
    if (column != kind && profile.columns[column].name == kColumns.samples) continue;
    const auto value = [&](const Row& row) { return magnitude(profile.values_of(row.index)[column]); };
    double total = 0;
    for (const Row& row : rows) total += value(row);
    if (total == 0) continue;
    for (Row& row : rows) row.weight = std::max(row.weight, value(row) / total);
  }
}

// Rows are only compared with others of their kind: an hour asleep says nothing about a millisecond of CPU.
// The kind is the first column with a value, `samples` being the last choice.
std::vector<std::vector<Row>> rows_by_kind(const Profile& profile) {
  std::vector<size_t> columns(profile.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_partition(columns,
                                [&](size_t c) { return profile.columns[c].name != kColumns.samples; });
  std::vector<std::vector<Row>> kinds(columns.size());
  for (uint32_t index = 0; index < profile.samples.size(); ++index) {
    const std::span<const int64_t> values = profile.values_of(index);
    const auto kind = std::ranges::find_if(columns, [&](size_t column) { return values[column] != 0; });
    if (kind != columns.end()) kinds[*kind].push_back({index, magnitude(values[*kind]), 0});
  }
  for (size_t kind = 0; kind < kinds.size(); ++kind) weigh(profile, kinds[kind], kind);
  return kinds;
}

// Kinds that need less than their share leave the rest to the others.
std::vector<size_t> share_out(const Profile& profile, const std::vector<std::vector<Row>>& kinds,
                              size_t room) {
  const std::string favoured = default_column_of(profile);
  const auto shares_of = [&](size_t kind) {
    return profile.columns[kind].name == favoured ? kDefaultColumnShares : 1;
  };
  std::vector<size_t> order(kinds.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t kind) { return kinds[kind].size() * kDefaultColumnShares / shares_of(kind); });
  size_t shares = 0;
  for (const size_t kind : order) shares += shares_of(kind);
  std::vector<size_t> rooms(kinds.size());
  for (const size_t kind : order) {
    rooms[kind] = std::min(kinds[kind].size(), std::max<size_t>(1, room * shares_of(kind) / shares));
    room -= std::min(room, rooms[kind]);
    shares -= shares_of(kind);
  }
  return rooms;
}

// Puts each minute's rows together, within it each process's, and within that each subtree's.
class TreeOrder {
 public:
  explicit TreeOrder(const Profile& profile) : profile_(profile), ranks_(profile.stacks.size()) {
    std::vector<StackId> stacks(profile.stacks.size());
    std::iota(stacks.begin(), stacks.end(), 0);
    std::ranges::sort(stacks, [&](StackId left, StackId right) {
      const auto& a = profile.stacks[left];
      const auto& b = profile.stacks[right];
      return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend());
    });
    for (uint32_t rank = 0; rank < stacks.size(); ++rank) ranks_[stacks[rank]] = rank;
    for (const std::vector<Label>& labels : profile.label_sets) {
      const auto comm = std::ranges::find_if(
          labels, [&](const Label& label) { return profile.strings[label.key] == kLabels.comm; });
      comms_.push_back(comm == labels.end() ? 0 : comm->text);
    }
  }

  void sort(std::span<Row> rows) const {
    std::ranges::sort(rows, {}, [this](const Row& row) {
      const Sample& sample = profile_.samples[row.index];
      // Else a group could move a level from one snapshot into another.
      const UnixSecond time = has_level(profile_, row.index)
                                  ? sample.time
                                  : std::chrono::floor<std::chrono::minutes>(sample.time);
      return std::tuple(time, comms_[sample.labels], ranks_[sample.stack], sample.labels, sample.time,
                        row.index);
    });
  }

 private:
  const Profile& profile_;
  std::vector<uint32_t> ranks_;
  std::vector<StringId> comms_;
};

class Resampler {
 public:
  Resampler(const Profile& profile, uint64_t seed) : profile_(profile), random_(seed) {
    if (!profile.mappings.empty()) copier_.mapping(0);  // pprof takes the first for the main program.
  }

  void add(std::span<Row> rows, size_t room) {
    if (rows.size() > room) std::ranges::sort(rows, std::ranges::greater(), &Row::weight);
    std::vector<double> from(rows.size() + 1);  // The weight of the rows from each one on.
    for (size_t i = rows.size(); i-- > 0;) from[i] = from[i + 1] + rows[i].weight;

    size_t heavy = 0;
    const auto fits_alone = [&](size_t i) {
      return rows.size() <= room ||
             (i + 1 < room && rows[i].weight * static_cast<double>(room - i) >= from[i]);
    };
    for (; heavy < rows.size() && fits_alone(heavy); ++heavy) add_group(rows.subspan(heavy, 1));
    if (heavy < rows.size()) add_light(rows.subspan(heavy), from[heavy], room - heavy);
  }

  Profile finish() && {
    Profile& result = builder_.profile();
    result.default_column = profile_.default_column;
    result.start = profile_.start;
    result.duration = profile_.duration;
    result.period_type = profile_.period_type;
    result.period = profile_.period;
    result.metadata = profile_.metadata;
    if (folded_ > 0) {
      result.metadata.lost["detail"] += folded_;
      result.metadata.episodes.push_back({EpisodeKind::kResampled, result.start, result.duration});
      join_episodes(result.metadata.episodes);
    }
    return std::move(result);
  }

 private:
  void add_light(std::span<Row> rows, double total, size_t groups) {
    if (!order_) order_.emplace(profile_);
    order_->sort(rows);
    size_t first = 0;
    size_t group = 0;
    double before = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      const double middle = (before + rows[i].weight / 2) / total;
      const size_t own = std::min(groups - 1, static_cast<size_t>(middle * static_cast<double>(groups)));
      if (std::exchange(group, own) != own && i > first) {
        add_group(rows.subspan(first, i - first));
        first = i;
      }
      before += rows[i].weight;
    }
    add_group(rows.subspan(first));
  }

  void add_group(std::span<const Row> rows) {
    values_.assign(profile_.columns.size(), 0);
    uint32_t drawn = rows[0].index;
    double amount = 0;
    for (const Row& row : rows) {
      amount += row.amount;
      if (std::uniform_real_distribution(0.0, amount)(random_) < row.amount) drawn = row.index;
      std::ranges::transform(values_, profile_.values_of(row.index), values_.begin(), saturating_add);
    }
    builder_.add(copier_.sample(profile_.samples[drawn]), values_);
    folded_ += rows.size() - 1;
  }

  const Profile& profile_;
  std::mt19937_64 random_;
  ProfileBuilder builder_{profile_.columns};
  Copier copier_{profile_, builder_};
  std::optional<TreeOrder> order_;
  std::vector<int64_t> values_;
  size_t folded_ = 0;
};

}  // namespace

Profile resample(const Profile& profile, size_t max_rows, uint64_t seed) {
  std::vector<std::vector<Row>> kinds = rows_by_kind(profile);
  const std::vector<size_t> rooms = share_out(profile, kinds, std::min<size_t>(max_rows, UINT32_MAX));
  Resampler resampler(profile, seed);
  for (size_t kind = 0; kind < kinds.size(); ++kind) resampler.add(kinds[kind], rooms[kind]);
  return std::move(resampler).finish();
}

Fitted encode_within(const Profile& profile, size_t max_bytes, uint64_t seed) {
  Fitted fitted{encode_pprof(profile)};
  fitted.full_size = fitted.bytes.size();
  size_t rows = profile.samples.size();
  if (const auto folded = profile.metadata.lost.find("detail");
      folded != profile.metadata.lost.end() && rows > 0)
    fitted.full_size += fitted.full_size * folded->second / rows;
  // Names shrink more slowly than rows do, so each try cuts deeper than the last.
  for (double power = 1; fitted.bytes.size() > max_bytes && rows > kFewestRows; power += 0.5) {
    const double ratio = static_cast<double>(max_bytes) / static_cast<double>(fitted.bytes.size());
    rows =
        std::max(kFewestRows, static_cast<size_t>(static_cast<double>(rows) * std::pow(ratio * 0.95, power)));
    const Profile smaller = resample(profile, rows, seed);
    fitted.bytes = encode_pprof(smaller);
    fitted.rows_folded = profile.samples.size() - smaller.samples.size();
  }
  return fitted;
}

}  // namespace wick
