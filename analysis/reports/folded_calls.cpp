#include "analysis/reports/folded_calls.h"

#include "profile/saturate.h"

namespace wick {
namespace {

// So many that what is forgotten stays under a flame graph's --min, even if no two samples are alike.
constexpr size_t kMostCalls = 1'000'000;

}  // namespace

void FoldedCalls::add(uint32_t root, FramePath path, int64_t weight, bool has_end) {
  std::vector<CallNodes::Node>& nodes = calls_.nodes;
  if (path_.empty() || nodes[path_[0]].call.name != root)
    path_ = {calls_.child(0, {root, CallKind::kProcess})};
  for (const uint32_t id : path.subspan(path_.size()))
    path_.push_back(calls_.child(path_.back(), {tables_.frames[id].name, tables_.frames[id].kind}));
  for (const uint32_t id : path_) nodes[id].total = saturating_add(nodes[id].total, weight);
  if (has_end) nodes[path_.back()].self = saturating_add(nodes[path_.back()].self, weight);
  if (nodes.size() <= kMostCalls) return;
  calls_.keep_heaviest(kMostCalls / 2);
  path_.clear();
}

void FoldedCalls::finish(int64_t least, SummedCalls& into) && {
  calls_.forget_up_to(least - 1);
  into.cut_calls += calls_.forgotten;
  if (calls_.forgotten != 0)
    into.uncertainty = saturating_add(into.uncertainty, saturating_add(calls_.uncertainty, least));

  // Each call has a stretch of the list, which its callees fill from the start and it ends.
  const std::vector<CallNodes::Node>& nodes = calls_.nodes;
  const auto name_of = [&](size_t id) -> std::string_view {
    const CallNodes::Node& node = nodes[id];
    return node.parent == 0 ? into.roots.names()[node.call.name] : tables_.strings[node.call.name];
  };
  const auto is_listed = [&](size_t id) { return nodes[id].parent != 0 || !name_of(id).empty(); };
  std::vector<size_t> sizes(nodes.size());
  for (size_t id = nodes.size(); --id > 0;) sizes[nodes[id].parent] += sizes[id] += is_listed(id) ? 1 : 0;
  std::vector<size_t> starts(nodes.size(), into.nodes.size());
  std::vector<uint32_t> depths(nodes.size());  // Of its callees.
  into.nodes.resize(into.nodes.size() + sizes[0]);
  for (size_t id = 1; id < nodes.size(); ++id) {
    const CallNodes::Node& node = nodes[id];
    starts[id] = starts[node.parent];
    starts[node.parent] += sizes[id];
    if (!is_listed(id)) continue;
    depths[id] = depths[node.parent] + 1;
    into.nodes[starts[id] + sizes[id] - 1] = {name_of(id), node.call.kind, depths[node.parent], node.self,
                                              node.total};
  }
}

}  // namespace wick
