#include "analysis/reports/call_stacks.h"

#include <array>

#include "analysis/query/names.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

constexpr uint32_t kNoRoot = UINT32_MAX;

struct WeighedStack {
  StackId stack = 0;
  uint32_t root = kNoRoot;
  Estimate weight;
};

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
    if (!root) {
      const std::string name = label_row_name(profile, {.labels = sample.labels}, by);
      root = by.empty() || name == kNoLabelName ? kNoRoot : names.id(name);
    }
    const auto [place, is_new] = places.try_emplace({sample.stack, *root}, stacks.size());
    if (is_new) stacks.push_back({sample.stack, *root});
    stacks[place->second].weight.add(
        {weights.amounts[i], weights.variances.empty() ? 0 : weights.variances[i]});
  }
  return stacks;
}

CallKind outermost_kind(const Profile& profile, const Location& location) {
  if (is_in_kernel(profile, location)) return CallKind::kKernel;
  const std::string& module = profile.strings[profile.mappings[location.mapping].file];
  return runtime_of_module(module) != nullptr ? CallKind::kInterpreted : CallKind::kNative;
}

}  // namespace

std::string_view name_of(CallKind kind) {
  return std::array{"native", "inlined", "kernel", "process", "interpreted"}[static_cast<size_t>(kind)];
}

std::vector<Call> calls_at(const Profile& profile, const Location& location, NameTable& names) {
  const CallKind outermost = outermost_kind(profile, location);
  if (location.lines.empty()) return {{names.id(address_name(profile, location)), outermost}};
  std::vector<Call> calls;
  for (size_t i = location.lines.size(); i-- > 0;) {
    calls.push_back({names.id(function_name(profile, location, location.lines[i])),
                     calls.empty() || outermost == CallKind::kKernel ? outermost : CallKind::kInlined});
  }
  return calls;
}

void for_each_call_stack(const Profile& profile, SampleWeights weights, const std::string& root,
                         NameTable& names,
                         const std::function<void(std::span<const Call>, const Estimate&)>& visit) {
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

}  // namespace wick
