#include "analysis/reports/call_nodes.h"

#include <algorithm>

#include "profile/saturate.h"

namespace wick {

uint32_t& CallNodes::child_slot(uint32_t parent, const Call& call) {
  for (uint32_t& child : nodes[parent].first_children) {
    if (child == 0 || (nodes[child].call.name == call.name && nodes[child].call.kind == call.kind))
      return child;
  }
  return later_children_[{parent, call.name, call.kind}];
}

uint32_t CallNodes::child(uint32_t parent, const Call& call, bool may_add) {
  uint32_t& slot = child_slot(parent, call);
  if (slot != 0 || !may_add) return slot;
  const uint32_t id = slot = nodes.size();
  nodes.push_back({parent, call});
  return id;
}

// A call that comes back starts from 0, so it lacks at most the bounds so far.
void CallNodes::keep_heaviest(size_t calls) {
  if (nodes.size() <= calls + 1) return;
  std::vector<int64_t> totals(nodes.size());
  std::ranges::transform(nodes, totals.begin(), [](const Node& node) { return magnitude(node.total); });
  const auto bound = totals.begin() + static_cast<ptrdiff_t>(calls);
  std::ranges::nth_element(totals, bound, std::greater());
  uncertainty = saturating_add(uncertainty, *bound);
  forget_up_to(*bound);
}

void CallNodes::forget_up_to(int64_t total) {
  later_children_.clear();
  nodes[0].first_children = {};
  std::vector<uint32_t> new_ids(nodes.size());
  uint32_t kept = 1;
  for (uint32_t id = 1; id < nodes.size(); ++id) {
    Node node = nodes[id];
    if (magnitude(node.total) <= total || (node.parent != 0 && new_ids[node.parent] == 0)) continue;
    node.parent = new_ids[node.parent];
    node.first_children = {};
    child_slot(node.parent, node.call) = kept;
    new_ids[id] = kept;
    nodes[kept++] = node;
  }
  forgotten += nodes.size() - kept;
  nodes.resize(kept);
}

}  // namespace wick
