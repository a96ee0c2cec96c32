#include "analysis/reports/call_graph.h"

#include <algorithm>

#include "analysis/reports/function_search.h"
#include "profile/saturate.h"

namespace wick {

void CallGraph::Total::add(int64_t weight, uint64_t stack) {
  if (std::exchange(last_stack, stack) != stack) amount = saturating_add(amount, weight);
}

Result<> CallGraph::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  summary_.add(profile, weights);
  for_each_call_stack(
      profile, {weights}, "", names_,
      [this](std::span<const Call> calls, const Estimate& weight) { add_stack(calls, weight.amount); });
  return {};
}

void CallGraph::add_stack(std::span<const Call> calls, int64_t weight) {
  nodes_.resize(names_.names().size());
  ++stacks_;
  for (size_t i = 0; i < calls.size(); ++i) {
    nodes_[calls[i].name].total.add(weight, stacks_);
    if (i == 0) continue;
    Edge& edge = edges_[{calls[i - 1].name, calls[i].name}];
    edge.total.add(weight, stacks_);
    edge.is_inlined &= calls[i].kind == CallKind::kInlined;
  }
  int64_t& self = nodes_[calls.back().name].self;
  self = saturating_add(self, weight);
}

Result<Butterfly> CallGraph::butterfly(std::string_view function) const {
  WICK_CHECK(metric_.check_found());
  const auto& names = names_.names();
  std::vector<KnownFunction> known;
  known.reserve(nodes_.size());
  for (size_t id = 0; id < nodes_.size(); ++id) known.push_back({names[id], nodes_[id].total.amount});
  Butterfly butterfly{.function = WICK_TRY(find_function(function, known))};
  const size_t id = std::ranges::find(names, butterfly.function) - names.begin();
  butterfly.self = nodes_[id].self;
  butterfly.total = nodes_[id].total.amount;

  for (const auto& [ends, edge] : edges_) {
    const auto [caller, callee] = ends;
    if (caller == id && callee == id) {
      butterfly.recursive = edge.total.amount;
    } else if (callee == id) {
      butterfly.callers.push_back({names[caller], edge.total.amount, edge.is_inlined});
    } else if (caller == id) {
      butterfly.callees.push_back({names[callee], edge.total.amount, edge.is_inlined});
    }
  }
  for (std::vector<Neighbour>* const side : {&butterfly.callers, &butterfly.callees}) {
    std::ranges::sort(*side, [](const Neighbour& a, const Neighbour& b) {
      return a.total != b.total ? a.total > b.total : a.name < b.name;
    });
  }
  return butterfly;
}

}  // namespace wick
