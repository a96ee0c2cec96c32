#include "analysis/reports/summed_calls.h"

#include <algorithm>

#include "analysis/reports/folded_calls.h"
#include "profile/names.h"
#include "profile/saturate.h"

namespace wick {
namespace {

using Rows = std::span<const SummedRows::Row>;

constexpr uint32_t kNoFrame = UINT32_MAX;
constexpr size_t kSmallTree = 10'000;

// The stacks of one process come in the order of their calls, so a call's total is known when it is left.
// That does not hold for folded stacks, which matters only where light calls are cut.
class CallSummer : public SummedRows::Listener {
 public:
  CallSummer(SummedRows& section, CallChoice choice, SummedCalls& calls)
      : section_(section),
        tables_(section.tables()),
        choice_(std::move(choice)),
        calls_(calls),
        by_labels_(tables_.label_sets.size()) {}

  void visit(size_t shared, FramePath path, Rows rows) override {
    if (shared == 0) end_process();
    ++visits_;
    folded_.move_on(shared);
    int64_t twig = 0;
    for (const auto& [labels, file, amounts] : rows) {
      if (amounts->weight <= 0) continue;
      if (!by_labels_[labels]) by_labels_[labels] = root_of(labels);
      if (section_.lacks_twig()) twig = saturating_add(twig, amounts->weight);
      if (section_.is_folded() && !choice_.only) {
        folded_.add(*by_labels_[labels], path, amounts->weight, !section_.lacks_twig());
        sum_ = saturating_add(sum_, amounts->weight);
        continue;
      }
      Branch& branch = branches_[*by_labels_[labels]];
      if (branch.visit != visits_) move_to(branch, path, branch.visit + 1 == visits_ ? shared : 0);
      int64_t& self = branch.chains.back().self;
      if (!section_.lacks_twig()) self = saturating_add(self, amounts->weight);
      branch.sum = saturating_add(branch.sum, amounts->weight);
      sum_ = saturating_add(sum_, amounts->weight);
    }
    // The twigs of one process may all fold into the same call.
    twigs_ = saturating_add(twigs_, twig);
    has_folded_ |= section_.is_folded();
    calls_.uncertainty = std::max(calls_.uncertainty, has_folded_ ? twigs_ : twig);
  }

  void finish() override {
    end_process();
    if (choice_.only) return;
    const bool is_large = calls_.cut_calls != 0 || calls_.nodes.size() + folded_.size() > kSmallTree;
    if (is_large) cut_light_calls();
    std::move(folded_).finish(is_large ? least() : 0, calls_);
  }

 private:
  // The total was not known until now.
  void cut_light_calls() {
    calls_.cut_calls +=
        std::erase_if(calls_.nodes, [least = least()](const auto& node) { return node.total < least; });
    for (const Branch& branch : branches_) {
      if (calls_.cut_calls != 0)
        calls_.uncertainty =
            std::max(calls_.uncertainty, share_of_sum(choice_.least_share * branch.processes));
    }
  }

  // The calls that one stack added to the path. They have the same total, and only the last has a self.
  struct Chain {
    size_t begin = 0;
    int64_t before = 0;
    int64_t self = 0;
  };

  // What lies below one root.
  struct Branch {
    std::string_view name;       // Empty if its stacks have no root.
    std::vector<uint32_t> path;  // The first frame stands for the root.
    std::vector<Chain> chains;
    std::vector<PathHash> wanted;  // Of the start of the path that CallChoice::only has.
    std::vector<SummedCalls::Node> nodes;
    int64_t sum = 0;
    uint64_t visit = 0;
    uint32_t processes = 0;
  };

  uint32_t root_of(uint32_t labels) {
    const std::string name = label_row_name(section_.labels(), {.labels = labels}, choice_.root);
    const uint32_t id = calls_.roots.id(choice_.root.empty() || name == kNoLabelName ? "" : name);
    if (id == branches_.size()) branches_.push_back({calls_.roots.names()[id]});
    return id;
  }

  [[nodiscard]] int64_t share_of_sum(double share) const {
    return std::min(sum_, static_cast<int64_t>(std::min(share * static_cast<double>(sum_), 9e18)));
  }
  [[nodiscard]] int64_t least() const {
    return section_.is_of_long_range() ? share_of_sum(choice_.least_share) : 0;
  }

  [[nodiscard]] SummedCalls::Node call_at(const Branch& branch, size_t depth) const {
    if (depth == 0) return {branch.name, CallKind::kProcess};
    if (branch.path[depth] == kNoFrame) return {kNoStackName, CallKind::kNative};
    const SummaryFrame& frame = tables_.frames[branch.path[depth]];
    return {tables_.strings[frame.name], frame.kind};
  }

  void leave_to(Branch& branch, size_t size) {
    const size_t unnamed = branch.name.empty() ? 1 : 0;
    const int64_t floor =
        !choice_.only && calls_.nodes.size() + branch.nodes.size() > kSmallTree ? least() : 0;
    while (branch.path.size() > size) {
      Chain& chain = branch.chains.back();
      const int64_t total = branch.sum - chain.before;
      const size_t begin = std::max(chain.begin, size);
      const size_t end =
          choice_.only ? std::min(branch.path.size(), branch.wanted.size()) : branch.path.size();
      if (total < floor) calls_.cut_calls += end - std::max(begin, unnamed);
      for (size_t depth = end; total >= floor && depth-- > std::max(begin, unnamed);) {
        SummedCalls::Node& node = branch.nodes.emplace_back(call_at(branch, depth));
        node.depth = depth - unnamed;
        node.self = depth + 1 == branch.path.size() ? chain.self : 0;
        node.total = total;
      }
      branch.path.resize(begin);
      chain.self = 0;
      if (begin == chain.begin) branch.chains.pop_back();
    }
    if (branch.wanted.size() > size) branch.wanted.resize(size);
  }

  // At least `shared` frames are those of the branch's last stack.
  void move_to(Branch& branch, FramePath path, size_t shared) {
    branch.visit = visits_;
    std::vector<uint32_t>& own = branch.path;
    if (own.empty()) {
      active_.push_back(&branch - branches_.data());
      ++branch.processes;
    }
    size_t same = std::min(std::max<size_t>(shared, 1), own.size());
    while (same < std::min(path.size(), own.size()) && own[same] != kNoFrame &&
           tables_.frames[own[same]].call() == tables_.frames[path[same]].call())
      ++same;
    leave_to(branch, same);
    own.insert(own.end(), path.begin() + static_cast<ptrdiff_t>(same), path.end());
    if (path.size() == 1) own.push_back(kNoFrame);
    if (own.size() > same) {
      Chain& chain = branch.chains.emplace_back();
      chain.begin = same;
      chain.before = branch.sum;
    }
    if (!choice_.only || branch.wanted.size() < same) return;
    for (size_t depth = same; depth < own.size(); ++depth) {
      const SummedCalls::Node call = call_at(branch, depth);
      const PathHash hash = depth == 0 && call.name.empty()
                                ? 0
                                : path_hash(depth == 0 ? 0 : branch.wanted.back(), call.name, call.kind);
      if (!choice_.only->contains(hash)) break;
      branch.wanted.push_back(hash);
    }
  }

  void end_process() {
    twigs_ = 0;
    has_folded_ = false;
    for (const size_t id : std::exchange(active_, {})) {
      Branch& branch = branches_[id];
      leave_to(branch, 0);
      calls_.nodes.insert(calls_.nodes.end(), branch.nodes.begin(), branch.nodes.end());
      branch.nodes = {};
    }
  }

  SummedRows& section_;
  const SectionTables& tables_;
  CallChoice choice_;
  SummedCalls& calls_;
  std::vector<std::optional<uint32_t>> by_labels_;
  std::vector<Branch> branches_;
  std::vector<size_t> active_;
  FoldedCalls folded_{tables_};
  int64_t sum_ = 0;
  int64_t twigs_ = 0;  // Of the current process, as is the next.
  bool has_folded_ = false;
  uint64_t visits_ = 1;
};

}  // namespace

std::shared_ptr<const SummedCalls> add_up_calls(const std::shared_ptr<SummedRows>& section,
                                                const CallChoice& choice) {
  const auto calls = std::make_shared<SummedCalls>();
  calls->section = section;
  if (section->can_have(choice.metric))
    section->listen(choice.metric, std::make_unique<CallSummer>(*section, choice, *calls));
  return calls;
}

}  // namespace wick
