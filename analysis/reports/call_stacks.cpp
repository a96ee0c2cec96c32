#include "analysis/reports/call_stacks.h"

#include <algorithm>

#include "analysis/query/summed_rows.h"
#include "profile/names.h"

namespace wick {
namespace {

constexpr uint32_t kNoRoot = UINT32_MAX;

struct WeighedStack {
  StackId stack = 0;
  uint32_t root = kNoRoot;
  Estimate weight;
};

uint32_t root_of(const Profile& profile, LabelSetId labels, const std::string& by, NameTable& names) {
  const std::string name = label_row_name(profile, {.labels = labels}, by);
  return by.empty() || name == kNoLabelName ? kNoRoot : names.id(name);
}

// In the order of the samples, so that names get the same ids on every run.
std::vector<WeighedStack> add_up(const Profile& profile, SampleWeights weights, const std::string& by,
                                 NameTable& names) {
  std::vector<std::optional<uint32_t>> roots(profile.label_sets.size());
  std::vector<WeighedStack> stacks;
  absl::flat_hash_map<std::pair<StackId, uint32_t>, size_t> places;
  for (size_t i = 0; i < weights.amounts.size(); ++i) {
    if (weights.amounts[i] == 0) continue;
    const Sample& sample = profile.samples[i];
    std::optional<uint32_t>& root = roots[sample.labels];
    if (!root) root = root_of(profile, sample.labels, by, names);
    const auto [place, is_new] = places.try_emplace({sample.stack, *root}, stacks.size());
    if (is_new) stacks.push_back({sample.stack, *root});
    stacks[place->second].weight.add(
        {weights.amounts[i], weights.variances.empty() ? 0 : weights.variances[i]});
  }
  return stacks;
}

}  // namespace

std::vector<Call> calls_at(const Profile& profile, const Location& location, NameTable& names) {
  const CallKind outermost = call_kind(profile, location);
  if (location.lines.empty()) return {{names.id(address_name(profile, location)), outermost}};
  std::vector<Call> calls;
  for (size_t i = location.lines.size(); i-- > 0;) {
    calls.push_back({names.id(function_name(profile, location, location.lines[i])),
                     calls.empty() ? outermost : inlined_into(outermost)});
  }
  return calls;
}

void for_each_call_stack(const Profile& profile, SampleWeights weights, const std::string& root,
                         NameTable& names, const VisitCalls& visit) {
  std::vector<std::vector<Call>> locations(profile.locations.size());  // Empty until named.
  std::vector<Call> calls;
  for (const auto& [stack, first, weight] : add_up(profile, weights, root, names)) {
    calls.clear();
    if (first != kNoRoot) calls.push_back({first, CallKind::kProcess});
    const std::vector<LocationId>& leaf_first = profile.stacks[stack];
    for (size_t i = leaf_first.size(); i-- > 0;) {
      std::vector<Call>& here = locations[leaf_first[i]];
      if (here.empty()) here = calls_at(profile, profile.locations[leaf_first[i]], names);
      for (const Call& call : here) calls.push_back(call);
    }
    if (leaf_first.empty()) calls.push_back({names.id(kNoStackName)});
    visit(calls, weight);
  }
}

void for_each_call_stack(SummedRows& section, const std::string& metric, const std::string& root,
                         NameTable& names, const VisitCalls& visit) {
  if (!section.can_have(metric)) return;
  const SectionTables& tables = section.tables();
  std::vector<std::optional<uint32_t>> roots(tables.label_sets.size());
  std::vector<std::optional<uint32_t>> by_string(tables.strings.size());
  std::vector<Call> calls{1};  // The first is for the root.
  section.for_each(metric, [&](size_t shared, FramePath path, std::span<const SummedRows::Row> rows) {
    calls.resize(std::clamp<size_t>(shared, 1, calls.size()));
    Estimate sum;
    for (size_t i = 0; i < rows.size(); ++i) {
      sum.add(rows[i].amounts->estimate());
      const uint32_t labels = rows[i].labels;
      if (sum.amount == 0 || (i + 1 < rows.size() && rows[i + 1].labels == labels)) continue;
      for (const uint32_t id : path.subspan(std::min(calls.size(), path.size()))) {
        const SummaryFrame& frame = tables.frames[id];
        if (!by_string[frame.name]) by_string[frame.name] = names.id(tables.strings[frame.name]);
        calls.push_back({*by_string[frame.name], frame.kind});
      }
      if (calls.size() == 1) calls.push_back({names.id(kNoStackName)});
      if (!roots[labels]) roots[labels] = root_of(section.labels(), labels, root, names);
      calls[0] = {*roots[labels], CallKind::kProcess};
      visit(std::span(calls).subspan(*roots[labels] == kNoRoot ? 1 : 0), std::exchange(sum, {}));
    }
  });
}

}  // namespace wick
