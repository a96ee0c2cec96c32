#include "analysis/reports/ranks.h"

#include <algorithm>

#include "profile/metric.h"
#include "profile/names.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {
namespace {

void add_to(MpiSums& sums, const MpiSums& more) {
  sums = {saturating_add(sums.time, more.time), saturating_add(sums.calls, more.calls),
          saturating_add(sums.bytes, more.bytes)};
}

// By stack. MPI libraries wait by spinning, which is no work.
std::vector<bool> stacks_inside_mpi(const Profile& profile) {
  const auto is_mpi = [&](LocationId location) {
    const std::string& file = profile.strings[profile.mappings[profile.locations[location].mapping].file];
    if (file.find("/libmpi") != std::string::npos) return true;
    return std::ranges::any_of(profile.locations[location].lines, [&](const Line& line) {
      const std::string& name = profile.strings[profile.functions[line.function].name];
      return name.starts_with("MPI_") || name.starts_with("PMPI_");
    });
  };
  std::vector<bool> inside;
  inside.reserve(profile.stacks.size());
  for (const std::vector<LocationId>& stack : profile.stacks)
    inside.push_back(std::ranges::any_of(stack, is_mpi));
  return inside;
}

}  // namespace

Result<> Ranks::add(const Profile& profile) {
  const std::vector<int64_t> cpu = WICK_TRY(Metric(std::string(kColumns.cpu)).weigh(profile));
  const std::vector<int64_t> time = WICK_TRY(Metric(std::string(kColumns.mpi_time)).weigh(profile));
  const std::vector<int64_t> calls = WICK_TRY(Metric(std::string(kColumns.mpi_calls)).weigh(profile));
  const std::vector<int64_t> bytes = WICK_TRY(Metric(std::string(kColumns.mpi_bytes)).weigh(profile));
  const std::vector<bool> is_inside = stacks_inside_mpi(profile);
  summary_.add(profile, time);
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& sample = profile.samples[i];
    const Label* const label = find_label(profile, sample.labels, kLabels.rank);
    if (label == nullptr) continue;
    const std::string name = label_value(profile, *label);
    Rank& rank = ranks_[{name.size(), name}];
    if (!is_inside[sample.stack]) rank.work = saturating_add(rank.work, cpu[i]);
    if (const Label* const call = find_label(profile, sample.labels, kLabels.mpi_call))
      add_to(rank.calls[label_value(profile, *call)], {time[i], calls[i], bytes[i]});
  }
  return {};
}

std::vector<RankRow> Ranks::rows() const {
  std::vector<RankRow> rows;
  for (const auto& [key, rank] : ranks_) {
    RankRow& row = rows.emplace_back(RankRow{key.second, rank.work});
    for (const auto& [name, sums] : rank.calls) add_to(row.mpi, sums);
  }
  return rows;
}

std::vector<CallSpread> Ranks::calls() const {
  std::map<std::string, CallSpread> spreads;
  for (const auto& [key, rank] : ranks_) {
    for (const auto& [name, sums] : rank.calls) {
      CallSpread& spread =
          spreads.try_emplace(name, CallSpread{name, {}, INT64_MAX, INT64_MIN}).first->second;
      add_to(spread.all, sums);
      if (sums.time < spread.least)
        std::tie(spread.least, spread.least_rank) = std::pair(sums.time, key.second);
      if (sums.time > spread.most) std::tie(spread.most, spread.most_rank) = std::pair(sums.time, key.second);
    }
  }
  std::vector<CallSpread> calls;
  calls.reserve(spreads.size());
  for (auto& [name, spread] : spreads) calls.push_back(std::move(spread));
  std::ranges::stable_sort(calls, std::greater(), [](const CallSpread& spread) { return spread.all.time; });
  return calls;
}

double Ranks::imbalance() const {
  double most = 0;
  double sum = 0;
  for (const auto& [key, rank] : ranks_) {
    most = std::max(most, static_cast<double>(rank.work));
    sum += static_cast<double>(rank.work);
  }
  return sum > 0 ? most * static_cast<double>(ranks_.size()) / sum : 1;
}

}  // namespace wick
