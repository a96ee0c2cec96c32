#include "profile/transform/folder.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "profile/history.h"
#include "profile/look_up.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "profile/transform/room.h"

namespace wick {
namespace {

// In seconds. Each divides the next, so a minute keeps its total with any of them.
constexpr auto kStretches = std::to_array<int64_t>({1, 5, 20, 60});

// Each stretch is drawn from on its own, which is less exact for the stacks, so a short one needs this room.
constexpr size_t kRowsPerStretch = 64;

// Equal for rows that begin in the same stretch, and end in the same.
uint64_t stretch_of(const Sample& row, int64_t seconds) {
  const auto first = static_cast<uint64_t>(number_of(row.time) / seconds);
  const auto last = static_cast<uint64_t>(number_of(last_second_of(row)) / seconds);
  return first << 24 | std::min<uint64_t>(last - first, 0xffffff);
}

bool says_whose(std::string_view key) {
  const LabelScope scope = label_spec(key).scope;
  return scope > LabelScope::kHost && scope < LabelScope::kSample;
}

}  // namespace

Folder::Folder(const Profile& profile, std::span<const LabelFacts> facts, uint64_t seed)
    : profile_(profile), facts_(facts), random_(seed), builder_(header_of(profile)) {
  if (!profile.mappings.empty()) copier_.mapping(0);  // pprof takes the first for the main program.
}

void Folder::sort(Rows rows) const {
  std::ranges::sort(rows, {}, [this](uint32_t index) {
    const Sample& row = profile_.samples[index];
    return std::tuple(uint64_t{facts_[row.labels].as_sum} << 32 | row.stack, number_of(row.time),
                      number_of(row.until), index);
  });
}

std::vector<Folder::Run> Folder::runs_of(Rows rows, int64_t seconds) const {
  std::vector<Run> runs;
  for (uint32_t& index : rows) {
    const Sample& row = profile_.samples[index];
    const uint64_t stretch = stretch_of(row, seconds);
    if (!runs.empty() && runs.back().stretch == stretch && sample(runs.back()).stack == row.stack &&
        facts_[sample(runs.back()).labels].as_sum == facts_[row.labels].as_sum) {
      runs.back().rows = {runs.back().rows.data(), &index + 1};
    } else {
      runs.push_back({{&index, 1}, stretch});
    }
  }
  return runs;
}

std::pair<uint64_t, uint32_t> Folder::part_of(const Run& run, Cut cut) const {
  return {cut.by_stretch ? run.stretch : 0,
          cut.by_labels != nullptr ? facts_[sample(run).labels].*cut.by_labels : 0};
}

size_t Folder::count_parts(Runs runs, Cut cut) const {
  absl::flat_hash_set<std::pair<uint64_t, uint32_t>> parts;
  for (const Run& run : runs) parts.insert(part_of(run, cut));
  return parts.size();
}

Folder::Needs Folder::needs(Rows rows) const {
  const size_t stacks = runs_of(rows, 1).size();
  std::vector<Run> runs = runs_of(rows, kStretches.back());
  return {count_parts(runs, {true}), count_parts(runs, {true, &LabelFacts::thread}), stacks};
}

void Folder::keep(Rows rows) {
  for (const uint32_t index : rows)
    builder_.add(copier_.sample(profile_.samples[index]), profile_.values_of(index));
  rows_taken_ += rows.size();
}

void Folder::replace(size_t rows, std::span<const GaugeRow> gauges) {
  for (const GaugeRow& row : gauges) {
    values_.assign(profile_.columns.size(), 0);
    values_[row.column] = row.value;
    builder_.add(copier_.sample(row.sample), values_);
  }
  rows_taken_ += rows;
  has_changed_ |= gauges.size() < rows;
}

void Folder::fold(Rows rows, size_t column, size_t room) {
  std::vector<Run> runs;
  for (const int64_t seconds : kStretches) {
    std::vector<Run>().swap(runs);
    runs = runs_of(rows, seconds);
    if (runs.size() <= room || (count_parts(runs, {true}) * kRowsPerStretch <= room &&
                                leaves_room(count_parts(runs, {true, &LabelFacts::thread}), room)))
      break;
  }
  weigh(runs, column);
  if (runs.size() <= room) return add_part(runs, room);
  for (const Cut cut : {Cut{true, &LabelFacts::thread}, Cut{true, &LabelFacts::thread_name}, Cut{true},
                        Cut{false, &LabelFacts::thread}, Cut{false, &LabelFacts::thread_name}}) {
    const size_t parts = count_parts(runs, cut);
    if (cut.by_labels != nullptr ? leaves_room(parts, room) : parts <= room)
      return add_parts(runs, cut, room);
  }
  add_part(runs, room);
}

void Folder::weigh(Runs runs, size_t column) const {
  for (size_t other = 0; other < profile_.columns.size(); ++other) {
    if (other != column && profile_.columns[other].name == kColumns.samples) continue;
    const auto value = [&](const Run& run) {
      double sum = 0;
      for (const uint32_t index : run.rows)
        sum += std::abs(static_cast<double>(profile_.values_of(index)[other]));
      return sum;
    };
    double total = 0;
    for (const Run& run : runs) total += value(run);
    if (total == 0) continue;
    for (Run& run : runs) {
      const double own = value(run);
      if (other == column) run.amount = own;
      run.weight = std::max(run.weight, own / total);
    }
  }
}

void Folder::add_parts(Runs runs, Cut cut, size_t room) {
  std::ranges::sort(runs, {}, [&](const Run& run) { return std::pair(part_of(run, cut), run.rows[0]); });
  std::vector<Claim> claims;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (i == 0 || part_of(runs[i], cut) != part_of(runs[i - 1], cut)) claims.push_back({1, 0, 0});
    ++claims.back().wants;
    claims.back().weight += runs[i].weight;
  }
  share_fairly(claims, room);
  for (const Claim& claim : claims) {
    add_part(runs.first(claim.wants), claim.has);
    runs = runs.subspan(claim.wants);
  }
}

void Folder::add_part(Runs runs, size_t room) {
  if (runs.size() > room) std::ranges::sort(runs, std::ranges::greater(), &Run::weight);
  std::vector<double> from(runs.size() + 1);  // The weight of the runs from each one on.
  for (size_t i = runs.size(); i-- > 0;) from[i] = from[i + 1] + runs[i].weight;

  size_t heavy = 0;
  const auto fits_alone = [&](size_t i) {
    return runs.size() <= room || (i + 1 < room && runs[i].weight * static_cast<double>(room - i) >= from[i]);
  };
  for (; heavy < runs.size() && fits_alone(heavy); ++heavy) add_group(runs.subspan(heavy, 1));
  if (heavy == runs.size()) return;

  const Runs light = runs.subspan(heavy);
  const size_t groups = room - heavy;
  if (groups > 1) sort_by_tree(light);
  size_t first = 0;
  size_t group = 0;
  double before = 0;
  for (size_t i = 0; i < light.size(); ++i) {
    const double middle = (before + light[i].weight / 2) / from[heavy];
    const size_t own = std::min(groups - 1, static_cast<size_t>(middle * static_cast<double>(groups)));
    if (std::exchange(group, own) != own && i > first) {
      add_group(light.subspan(first, i - first));
      first = i;
    }
    before += light[i].weight;
  }
  add_group(light.subspan(first));
}

// Puts each stretch's runs together, within it each program's, and within that each subtree's.
void Folder::sort_by_tree(Runs runs) {
  if (stack_ranks_.empty()) {
    std::vector<StackId> stacks(profile_.stacks.size());
    std::iota(stacks.begin(), stacks.end(), 0);
    std::ranges::sort(stacks, [this](StackId left, StackId right) {
      const auto& a = profile_.stacks[left];
      const auto& b = profile_.stacks[right];
      return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend());
    });
    stack_ranks_.resize(stacks.size());
    for (uint32_t rank = 0; rank < stacks.size(); ++rank) stack_ranks_[stacks[rank]] = rank;
  }
  std::ranges::sort(runs, {}, [this](const Run& run) {
    const LabelFacts& facts = facts_[sample(run).labels];
    return std::tuple(run.stretch, facts.program, stack_ranks_[sample(run).stack], facts.thread_name,
                      facts.as_sum, run.rows[0]);
  });
}

LabelSetId Folder::labels_of_sum(const Run& drawn, Runs group) {
  const LabelSetId own = sample(drawn).labels;
  labels_ = profile_.label_sets[own];
  std::erase_if(labels_, [this](const Label& label) { return is_event_label(profile_.strings[label.key]); });
  for (const Run& run : group) {
    if (facts_[sample(run).labels].as_sum == facts_[own].as_sum) continue;
    const std::vector<Label>& others = profile_.label_sets[sample(run).labels];
    std::erase_if(labels_, [&](const Label& label) {
      return std::ranges::find(others, label) == others.end() && says_whose(profile_.strings[label.key]);
    });
  }
  return labels_.size() == profile_.label_sets[own].size() ? copier_.label_set(own) : copier_.labels(labels_);
}

void Folder::add_group(Runs group) {
  const Sample& first = sample(group[0]);
  if (group.size() == 1 && group[0].rows.size() == 1 && (is_stall(first, facts_) || !first.has_fine_time()))
    return keep(group[0].rows);

  values_.assign(profile_.columns.size(), 0);
  const Run* drawn = group.data();
  double amount = 0;
  Sample sum{.time = first.time};
  UnixSecond last = first.time;
  for (const Run& run : group) {
    amount += run.amount;
    if (std::uniform_real_distribution(0.0, amount)(random_) < run.amount) drawn = &run;
    for (const uint32_t index : run.rows) {
      const Sample& row = profile_.samples[index];
      std::ranges::transform(values_, profile_.values_of(index), values_.begin(), saturating_add);
      sum.time = std::min(sum.time, row.time);
      sum.until = std::max(sum.until, row.until);
      last = std::max(last, last_second_of(row));
      folded_stalls_ += is_stall(row, facts_) && !facts_[row.labels].is_parked ? 1 : 0;
    }
    rows_taken_ += run.rows.size();
  }
  if (last > sum.time) sum.until = unix_second(saturating_add(number_of(last), 1));
  sum.stack = copier_.stack(sample(*drawn).stack);
  sum.labels = labels_of_sum(*drawn, group);
  builder_.add(sum, values_);
  has_changed_ = true;
}

Profile Folder::finish() && {
  Profile& result = builder_.profile();
  if (!has_changed_) return std::move(result);
  if (rows_taken_ > result.samples.size())
    result.metadata.lost["detail"] += rows_taken_ - result.samples.size();
  if (folded_stalls_ > 0) result.metadata.lost[std::string(kFoldedStalls)] += folded_stalls_;
  result.metadata.episodes.push_back({EpisodeKind::kResampled, result.start, result.duration});
  join_episodes(result.metadata.episodes);
  return std::move(result);
}

}  // namespace wick
