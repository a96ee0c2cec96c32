#include "analysis/reports/call_tree.h"

#include <algorithm>
#include <cmath>

#include "profile/saturate.h"

namespace wick {
Needs CallTree::needs() {
  const CallChoice choice{metric_.name(), root_, least_share_, recounted_};
  const auto add_up = [this, choice](const std::shared_ptr<SummedRows>& section) -> Finish {
    if (direction_ == TreeDirection::kTopDown) {
      return [this, calls = add_up_calls(section, choice)]() -> Result<> {
        add_summed(*calls);
        return {};
      };
    }
    return [this, section, metric = choice.metric]() -> Result<> {
      for_each_call_stack(
          *section, metric, root_, names_,
          [this](std::span<const Call> calls, const Estimate& weight) { add_stack(calls, weight.amount); });
      return {};
    };
  };
  return {.by = {root_.empty() ? std::string(kLabels.comm) : root_},
          .metrics = {choice.metric},
          .stacks = {add_up}};
}

void CallTree::add_summed(const SummedCalls& calls) {
  is_of_long_range_ |= calls.section->is_of_long_range();
  is_rough_ |= calls.section->is_rough();
  calls_.forgotten += calls.cut_calls;
  calls_.uncertainty = saturating_add(calls_.uncertainty, calls.uncertainty);
  std::vector<uint32_t> path{0};
  for (auto call = calls.nodes.rbegin(); call != calls.nodes.rend(); ++call) {
    if (call->depth >= path.size()) continue;
    path.resize(call->depth + 1);
    const uint32_t id = calls_.child(path.back(), {names_.id(call->name), call->kind}, !recounted_);
    if (id == 0) continue;
    calls_.nodes[id].self = saturating_add(calls_.nodes[id].self, call->self);
    calls_.nodes[id].total = saturating_add(calls_.nodes[id].total, call->total);
    path.push_back(id);
  }
  if (calls_.nodes.size() > max_calls_) keep_heaviest(max_calls_ / 2);
}

Result<> CallTree::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  summary_.add(profile, weights);
  if (profile.summed) return {};
  // Growing would copy, and touch twice the memory.
  if (calls_.nodes.size() == 1) {
    size_t frames = 0;
    for (const std::vector<LocationId>& stack : profile.stacks) frames += stack.size();
    calls_.nodes.reserve(std::min(frames, max_calls_));
  }
  for_each_call_stack(
      profile, {weights}, root_, names_,
      [this](std::span<const Call> calls, const Estimate& weight) { add_stack(calls, weight.amount); });
  return {};
}

void CallTree::add_stack(std::span<const Call> calls, int64_t weight) {
  uint32_t at = 0;
  for (size_t i = 0; i < calls.size(); ++i) {
    at = calls_.child(at, calls[direction_ == TreeDirection::kTopDown ? i : calls.size() - 1 - i],
                      !recounted_);
    if (at == 0) return;
    calls_.nodes[at].total = saturating_add(calls_.nodes[at].total, weight);
  }
  calls_.nodes[at].self = saturating_add(calls_.nodes[at].self, weight);
  if (calls_.nodes.size() > max_calls_) keep_heaviest(calls_.nodes.size() / 2);
}

bool CallTree::begin_recount(double share) {
  const auto least =
      static_cast<int64_t>(std::min(share * static_cast<double>(magnitude(summary_.total)), 9e18));
  if (calls_.uncertainty == 0 || calls_.uncertainty >= least) return false;
  calls_.forget_up_to(least - calls_.uncertainty - 1);
  std::vector<PathHash> paths(calls_.nodes.size());
  for (size_t id = 1; id < calls_.nodes.size(); ++id) {
    Node& node = calls_.nodes[id];
    paths[id] = path_hash(paths[node.parent], names_.names()[node.call.name], node.call.kind);
    node.self = node.total = 0;
  }
  recounted_ = std::make_shared<absl::flat_hash_set<PathHash>>(paths.begin(), paths.end());
  summary_ = {};
  calls_.uncertainty = 0;
  return true;
}

Result<Tree> CallTree::tree(const TreeShape& shape) const {
  WICK_CHECK(metric_.check_found());
  Tree tree{.metric = metric_.name(), .unit = metric_.unit(), .summary = summary_};
  const double least = shape.min_share * static_cast<double>(magnitude(summary_.total));
  absl::flat_hash_map<uint32_t, std::vector<uint32_t>> heavy_children;
  for (uint32_t id = 1; id < calls_.nodes.size(); ++id) {
    if (static_cast<double>(magnitude(calls_.nodes[id].total)) >= least)
      heavy_children[calls_.nodes[id].parent].push_back(id);
  }
  const auto order = [&](uint32_t id) {
    const Node& node = calls_.nodes[id];
    return std::tuple(shape.by_name ? 0 : -magnitude(node.total),
                      std::string_view(names_.names()[node.call.name]), node.call.kind);
  };

  // A loop, because a stack can be a million calls deep.
  std::vector<std::pair<uint32_t, size_t>> waiting{{0, 0}};
  while (!waiting.empty()) {
    const auto [id, depth] = waiting.back();
    waiting.pop_back();
    const Node& node = calls_.nodes[id];
    __int128_t cut = id == 0 ? summary_.total : __int128_t{node.total} - node.self;
    const auto children = heavy_children.find(id);
    if (children != heavy_children.end() && (shape.max_depth == 0 || depth < shape.max_depth)) {
      std::ranges::sort(children->second, std::greater(), order);
      for (const uint32_t child : children->second) {
        cut -= calls_.nodes[child].total;
        waiting.emplace_back(child, depth + 1);
      }
    }
    if (id == 0) {
      tree.cut = static_cast<int64_t>(cut);
    } else {
      tree.rows.push_back({names_.names()[node.call.name], node.call.kind, depth, node.self, node.total,
                           static_cast<int64_t>(cut)});
    }
  }
  tree.cut_calls = calls_.forgotten + calls_.nodes.size() - 1 - tree.rows.size();
  tree.may_repeat_cut_calls = calls_.forgotten != 0;
  tree.uncertainty = calls_.uncertainty;
  return tree;
}

Result<std::pair<Tree, Omissions>> read_call_tree(const Input& input, TreeDirection direction,
                                                  const TreeShape& shape) {
  CallTree calls(input.query.metric, direction);
  calls.skip_light_calls(shape.min_share / 4);
  Omissions omissions = WICK_TRY(read_into(input, calls));
  if (calls.begin_recount(shape.min_share)) {
    Input again = input;
    again.warn = [](const Error&) {};
    omissions = WICK_TRY(read_into(again, calls));
  }
  Tree tree = WICK_TRY(calls.tree(shape));
  return std::pair(std::move(tree), omissions);
}

}  // namespace wick
