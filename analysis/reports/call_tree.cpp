#include "analysis/reports/call_tree.h"

#include <algorithm>
#include <cmath>

#include "profile/saturate.h"

namespace wick {
namespace {

// A profile of differences has negative values.
int64_t magnitude(int64_t value) { return std::abs(std::max(value, -INT64_MAX)); }

}  // namespace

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
  forgotten_ += calls.cut_calls;
  uncertainty_ = saturating_add(uncertainty_, calls.uncertainty);
  std::vector<uint32_t> path{0};
  for (auto call = calls.nodes.rbegin(); call != calls.nodes.rend(); ++call) {
    if (call->depth >= path.size()) continue;
    path.resize(call->depth + 1);
    const uint32_t id = child(path.back(), {names_.id(call->name), call->kind});
    if (id == 0) continue;
    nodes_[id].self = saturating_add(nodes_[id].self, call->self);
    nodes_[id].total = saturating_add(nodes_[id].total, call->total);
    path.push_back(id);
  }
  if (nodes_.size() > max_calls_) keep_heaviest(max_calls_ / 2);
}

Result<> CallTree::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  summary_.add(profile, weights);
  if (profile.summed) return {};
  // Growing would copy, and touch twice the memory.
  if (nodes_.size() == 1) {
    size_t frames = 0;
    for (const std::vector<LocationId>& stack : profile.stacks) frames += stack.size();
    nodes_.reserve(std::min(frames, max_calls_));
  }
  for_each_call_stack(
      profile, {weights}, root_, names_,
      [this](std::span<const Call> calls, const Estimate& weight) { add_stack(calls, weight.amount); });
  return {};
}

uint32_t& CallTree::child_slot(uint32_t parent, const Call& call) {
  for (uint32_t& child : nodes_[parent].first_children) {
    if (child == 0 || (nodes_[child].call.name == call.name && nodes_[child].call.kind == call.kind))
      return child;
  }
  return later_children_[{parent, call.name, call.kind}];
}

uint32_t CallTree::child(uint32_t parent, const Call& call) {
  uint32_t& slot = child_slot(parent, call);
  if (slot != 0 || recounted_) return slot;
  const uint32_t id = slot = nodes_.size();
  nodes_.push_back({parent, call});
  return id;
}

void CallTree::add_stack(std::span<const Call> calls, int64_t weight) {
  uint32_t at = 0;
  for (size_t i = 0; i < calls.size(); ++i) {
    at = child(at, calls[direction_ == TreeDirection::kTopDown ? i : calls.size() - 1 - i]);
    if (at == 0) return;
    nodes_[at].total = saturating_add(nodes_[at].total, weight);
  }
  nodes_[at].self = saturating_add(nodes_[at].self, weight);
  if (nodes_.size() > max_calls_) keep_heaviest(nodes_.size() / 2);
}

// A call that comes back starts from 0, so it lacks at most the bounds so far.
void CallTree::keep_heaviest(size_t calls) {
  if (nodes_.size() <= calls + 1) return;
  std::vector<int64_t> totals(nodes_.size());
  std::ranges::transform(nodes_, totals.begin(), [](const Node& node) { return magnitude(node.total); });
  const auto bound = totals.begin() + static_cast<ptrdiff_t>(calls);
  std::ranges::nth_element(totals, bound, std::greater());
  uncertainty_ = saturating_add(uncertainty_, *bound);
  forget_up_to(*bound);
}

bool CallTree::begin_recount(double share) {
  const auto least =
      static_cast<int64_t>(std::min(share * static_cast<double>(magnitude(summary_.total)), 9e18));
  if (uncertainty_ == 0 || uncertainty_ >= least) return false;
  forget_up_to(least - uncertainty_ - 1);
  std::vector<PathHash> paths(nodes_.size());
  for (size_t id = 1; id < nodes_.size(); ++id) {
    Node& node = nodes_[id];
    paths[id] = path_hash(paths[node.parent], names_.names()[node.call.name], node.call.kind);
    node.self = node.total = 0;
  }
  recounted_ = std::make_shared<absl::flat_hash_set<PathHash>>(paths.begin(), paths.end());
  summary_ = {};
  uncertainty_ = 0;
  return true;
}

void CallTree::forget_up_to(int64_t total) {
  later_children_.clear();
  nodes_[0].first_children = {};
  std::vector<uint32_t> new_ids(nodes_.size());
  uint32_t kept = 1;
  for (uint32_t id = 1; id < nodes_.size(); ++id) {
    Node node = nodes_[id];
    if (magnitude(node.total) <= total || (node.parent != 0 && new_ids[node.parent] == 0)) continue;
    node.parent = new_ids[node.parent];
    node.first_children = {};
    child_slot(node.parent, node.call) = kept;
    new_ids[id] = kept;
    nodes_[kept++] = node;
  }
  forgotten_ += nodes_.size() - kept;
  nodes_.resize(kept);
}

Result<Tree> CallTree::tree(const TreeShape& shape) const {
  WICK_CHECK(metric_.check_found());
  Tree tree{.metric = metric_.name(), .unit = metric_.unit(), .summary = summary_};
  const double least = shape.min_share * static_cast<double>(magnitude(summary_.total));
  absl::flat_hash_map<uint32_t, std::vector<uint32_t>> heavy_children;
  for (uint32_t id = 1; id < nodes_.size(); ++id) {
    if (static_cast<double>(magnitude(nodes_[id].total)) >= least)
      heavy_children[nodes_[id].parent].push_back(id);
  }
  const auto order = [&](uint32_t id) {
    const Node& node = nodes_[id];
    return std::tuple(shape.by_name ? 0 : -magnitude(node.total),
                      std::string_view(names_.names()[node.call.name]), node.call.kind);
  };

  // A loop, because a stack can be a million calls deep.
  std::vector<std::pair<uint32_t, size_t>> waiting{{0, 0}};
  while (!waiting.empty()) {
    const auto [id, depth] = waiting.back();
    waiting.pop_back();
    const Node& node = nodes_[id];
    __int128_t cut = id == 0 ? summary_.total : __int128_t{node.total} - node.self;
    const auto children = heavy_children.find(id);
    if (children != heavy_children.end() && (shape.max_depth == 0 || depth < shape.max_depth)) {
      std::ranges::sort(children->second, std::greater(), order);
      for (const uint32_t child : children->second) {
        cut -= nodes_[child].total;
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
  tree.cut_calls = forgotten_ + nodes_.size() - 1 - tree.rows.size();
  tree.may_repeat_cut_calls = forgotten_ != 0;
  tree.uncertainty = uncertainty_;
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
