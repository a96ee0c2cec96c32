#include "analysis/stack_totals.h"

#include <algorithm>

#include "analysis/frames.h"
#include "analysis/names.h"
#include "profile/saturate.h"

namespace wick {

Result<> StackTotals::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  absl::flat_hash_map<std::pair<StackId, LabelSetId>, int64_t> sums;
  std::vector<std::pair<StackId, LabelSetId>> order;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    const auto [sum, is_new] = sums.try_emplace({profile.samples[i].stack, profile.samples[i].labels});
    if (is_new) order.push_back(sum->first);
    sum->second = saturating_add(sum->second, weights[i]);
  }

  Frames frames(profile, Detail::function, names_);
  std::vector<uint32_t> path;
  for (const auto& [stack, labels] : order) {
    path.clear();
    if (const Label* const comm = find_label(profile, labels, "comm")) {
      path.push_back(names_.id(label_value(profile, *comm)));
    }
    const std::span<const uint32_t> leaf_first = frames.of(stack);
    path.insert(path.end(), leaf_first.rbegin(), leaf_first.rend());
    int64_t& weight = weights_[path];
    weight = saturating_add(weight, sums[{stack, labels}]);
  }
  return {};
}

Result<StackList> StackTotals::finish() && {
  WICK_CHECK(metric_.check_found());
  StackList table{metric_.name(), metric_.unit(), {names_.names().begin(), names_.names().end()}};
  table.stacks.reserve(weights_.size());
  for (auto entry = weights_.begin(); entry != weights_.end();) {
    auto node = weights_.extract(entry++);
    table.stacks.push_back({std::move(node.key()), node.mapped()});
  }
  std::ranges::sort(table.stacks, [&table](const NamedStack& left, const NamedStack& right) {
    const auto [a, b] = std::ranges::mismatch(left.frames, right.frames);
    return b != right.frames.end() && (a == left.frames.end() || table.names[*a] < table.names[*b]);
  });
  return table;
}

}  // namespace wick
