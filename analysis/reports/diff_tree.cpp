#include "analysis/reports/diff_tree.h"

#include <fmt/core.h>

namespace wick {

Needs DiffTree::needs(Side side, const std::string& metric) {
  const auto add_up = [this, side, metric](const std::shared_ptr<SummedRows>& section) -> Finish {
    return [this, side, metric, section] {
      for_each_call_stack(*section, metric, root_, names_.exact(),
                          std::bind_front(&DiffTree::add_stack, this, side));
      return check_size();
    };
  };
  return {.by = {root_.empty() ? std::string(kLabels.comm) : root_}, .stacks = {add_up}};
}

Result<> DiffTree::add(Side side, const std::string& metric, const Profile& profile) {
  if (profile.summed) return {};
  const std::vector<int64_t> weights = WICK_TRY(Metric(metric).weigh(profile));
  const std::vector<double> variances = sampling_variances(profile, metric, weights);
  for_each_call_stack(profile, {weights, variances}, root_, names_.exact(),
                      std::bind_front(&DiffTree::add_stack, this, side));
  return check_size();
}

void DiffTree::add_stack(Side side, std::span<const Call> calls, const Estimate& weight) {
  const std::span<const uint32_t> names = names_.by_exact_id();
  uint32_t at = 0;
  nodes_[at].totals[side].add(weight);
  for (size_t i = 0; i < calls.size() && nodes_.size() <= kMostCalls; ++i) {
    Call call = calls[direction_ == TreeDirection::kTopDown ? i : calls.size() - 1 - i];
    call.name = names[call.name];
    at = child(at, call);
    nodes_[at].totals[side].add(weight);
  }
}

Result<> DiffTree::check_size() const {
  if (nodes_.size() <= kMostCalls) return {};
  return fail(fmt::format("the two sides have more than {} distinct calls", kMostCalls),
              "choose shorter ranges, or one process");
}

void DiffTree::rename(const Renames& renames) {
  if (renames.empty()) return;
  absl::flat_hash_map<uint32_t, uint32_t> ids;
  for (const auto& [from, to] : renames) ids.emplace(names_.id(from), names_.id(to));
  const std::vector<Node> old = std::exchange(nodes_, {nodes_.front()});
  children_.clear();
  std::vector<uint32_t> places(old.size());
  for (size_t i = 1; i < old.size(); ++i) {
    Call call = old[i].call;
    if (const auto id = ids.find(call.name); id != ids.end()) call.name = id->second;
    places[i] = child(places[old[i].parent], call);
    for (const Side side : {kBase, kNow}) nodes_[places[i]].totals[side].add(old[i].totals[side]);
  }
}

uint32_t DiffTree::child(uint32_t parent, Call call) {
  const auto [entry, is_new] = children_.try_emplace({parent, call.name, call.kind}, nodes_.size());
  if (is_new) nodes_.push_back({parent, call});
  return entry->second;
}

std::vector<uint32_t> DiffTree::changed(Judge judge) const {
  judge.all_rows = 0;
  for (const Node& node : nodes_) {
    for (const Estimate& total : node.totals) judge.all_rows += static_cast<double>(total.amount);
  }
  std::vector<uint32_t> ids;
  for (uint32_t id = 0; id < nodes_.size(); ++id) {
    if (judge.has_changed(nodes_[id].totals[kBase], nodes_[id].totals[kNow])) ids.push_back(id);
  }
  return ids;
}

}  // namespace wick
