#include "analysis/call_stacks.h"

#include "analysis/names.h"
#include "profile/saturate.h"

namespace wick {
namespace {

struct WeighedStack {
  StackId stack = 0;
  StringId process = 0;
  int64_t weight = 0;
};

// In the order of the samples, so that names get the same ids on every run.
std::vector<WeighedStack> add_up(const Profile& profile, std::span<const int64_t> weights, StackRoot root) {
  std::vector<StringId> processes(profile.label_sets.size());
  for (LabelSetId id = 0; root == StackRoot::process && id < processes.size(); ++id) {
    if (const Label* const comm = find_label(profile, id, "comm")) processes[id] = comm->text;
  }
  std::vector<WeighedStack> stacks;
  absl::flat_hash_map<std::pair<StackId, StringId>, size_t> places;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    const std::pair key(profile.samples[i].stack, processes[profile.samples[i].labels]);
    const auto [place, is_new] = places.try_emplace(key, stacks.size());
    if (is_new) stacks.push_back({key.first, key.second});
    int64_t& sum = stacks[place->second].weight;
    sum = saturating_add(sum, weights[i]);
  }
  return stacks;
}

// The outermost first.
std::vector<Call> calls_at(const Profile& profile, const Location& location, NameTable& names) {
  const bool in_kernel = is_in_kernel(profile, location);
  const CallKind outermost = in_kernel ? CallKind::kernel : CallKind::native;
  if (location.lines.empty()) return {{names.id(address_name(profile, location)), outermost}};
  std::vector<Call> calls;
  for (size_t i = location.lines.size(); i-- > 0;) {
    calls.push_back({names.id(function_name(profile, location, location.lines[i])),
                     calls.empty() || in_kernel ? outermost : CallKind::inlined});
  }
  return calls;
}

}  // namespace

void for_each_call_stack(const Profile& profile, std::span<const int64_t> weights, StackRoot root,
                         NameTable& names, const std::function<void(std::span<const Call>, int64_t)>& visit) {
  std::vector<std::vector<Call>> locations(profile.locations.size());  // Empty until named.
  std::vector<Call> calls;
  for (const auto& [stack, process, weight] : add_up(profile, weights, root)) {
    calls.clear();
    if (process != 0) calls.push_back({names.id(profile.strings[process]), CallKind::process});
    const std::vector<LocationId>& leaf_first = profile.stacks[stack];
    for (size_t i = leaf_first.size(); i-- > 0;) {
      std::vector<Call>& here = locations[leaf_first[i]];
      if (here.empty()) here = calls_at(profile, profile.locations[leaf_first[i]], names);
      calls.insert(calls.end(), here.begin(), here.end());
    }
    if (leaf_first.empty()) calls.push_back({names.id(no_stack_name)});
    visit(calls, weight);
  }
}

}  // namespace wick
