#include "analysis/reports/stack_totals.h"

#include <algorithm>

#include "analysis/reports/call_stacks.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {

Result<> StackTotals::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  std::vector<uint32_t> path;
  for_each_call_stack(profile, {weights}, std::string(kLabels.comm), names_,
                      [&](std::span<const Call> calls, const Estimate& weight) {
                        path.resize(calls.size());
                        std::ranges::transform(calls, path.begin(), &Call::name);
                        int64_t& sum = weights_[path];
                        sum = saturating_add(sum, weight.amount);
                      });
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
