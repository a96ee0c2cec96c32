#include "analysis/reports/summed_calls.h"

#include <algorithm>
#include <map>

#include "profile/names.h"
#include "profile/saturate.h"

namespace wick {
namespace {

using Rows = std::span<const SummedRows::Row>;

constexpr size_t kSmallTree = 10'000;

// The stacks of one process come in the order of their calls, so a call's total is known when it is left.
class CallSummer {
 public:
  CallSummer(SummedRows& section, const CallChoice& choice, SummedCalls& calls)
      : section_(section), tables_(section.tables()), choice_(choice), calls_(calls) {}

  void add_all() {
    std::vector<std::optional<uint32_t>> by_labels(section_.labels().label_sets.size());
    section_.for_each(choice_.metric, [&](size_t shared, FramePath path, Rows rows) {
      if (shared == 0) end_process();
      ++visits_;
      for (const auto& [labels, file, amounts] : rows) {
        if (amounts->weight <= 0) continue;
        if (!by_labels[labels]) by_labels[labels] = root_of(labels);
        Branch& branch = branches_[*by_labels[labels]];
        if (branch.visit != visits_) move_to(branch, path, branch.visit + 1 == visits_ ? shared : 0);
        branch.open.back().self = saturating_add(branch.open.back().self, amounts->weight);
        branch.sum = saturating_add(branch.sum, amounts->weight);
        sum_ = saturating_add(sum_, amounts->weight);
      }
    });
    end_process();
    // The total was not known until now.
    if (choice_.only || (calls_.cut_calls == 0 && calls_.nodes.size() <= kSmallTree)) return;
    calls_.cut_calls +=
        std::erase_if(calls_.nodes, [this](const auto& node) { return node.total < least(); });
    size_t processes = 0;
    for (const Branch& branch : branches_) processes = std::max(processes, branch.processes);
    if (calls_.cut_calls != 0)
      calls_.uncertainty =
          static_cast<int64_t>(std::min(1.0, choice_.least_share * static_cast<double>(processes)) *
                               static_cast<double>(sum_ / 2)) *
              2 +
          2;
  }

 private:
  struct Open {
    std::string_view name;
    CallKind kind = CallKind::kNative;
    uint64_t call = 0;
    std::optional<PathHash> wanted;  // With CallChoice::only.
    int64_t before = 0;
    int64_t self = 0;
  };

  // What lies below one root.
  struct Branch {
    std::string_view name;   // Empty if its stacks have no root.
    std::vector<Open> open;  // From the root, named or not.
    std::vector<SummedCalls::Node> nodes;
    int64_t sum = 0;
    uint64_t visit = 0;
    size_t processes = 0;
  };

  uint32_t root_of(uint32_t labels) {
    const std::string name = label_row_name(section_.labels(), {.labels = labels}, choice_.root);
    const uint32_t id = calls_.roots.id(choice_.root.empty() || name == kNoLabelName ? "" : name);
    if (id == branches_.size()) branches_.push_back({calls_.roots.names()[id]});
    return id;
  }

  [[nodiscard]] int64_t least() const {
    return static_cast<int64_t>(choice_.least_share * static_cast<double>(sum_ / 2)) * 2;
  }

  void enter(Branch& branch, std::string_view name, CallKind kind, uint64_t call) {
    std::optional<PathHash> wanted = branch.open.empty() ? 0 : branch.open.back().wanted;
    if (choice_.only && wanted && !(branch.open.empty() && name.empty())) {
      wanted = path_hash(*wanted, name, kind);
      if (!choice_.only->contains(*wanted)) wanted.reset();
    }
    branch.open.push_back({name, kind, call, wanted, branch.sum});
  }

  void leave_to(Branch& branch, size_t size) {
    const size_t unnamed = branch.name.empty() ? 1 : 0;
    const int64_t floor = calls_.nodes.size() + branch.nodes.size() > kSmallTree ? least() : 0;
    for (; branch.open.size() > size; branch.open.pop_back()) {
      const Open& open = branch.open.back();
      const int64_t total = branch.sum - open.before;
      if (branch.open.size() <= unnamed || !open.wanted) continue;
      if (total < floor && !choice_.only) {
        ++calls_.cut_calls;
        continue;
      }
      branch.nodes.push_back(
          {open.name, open.kind, static_cast<uint32_t>(branch.open.size() - 1 - unnamed), open.self, total});
    }
  }

  // At least `shared` frames are those of the branch's last stack.
  void move_to(Branch& branch, FramePath path, size_t shared) {
    constexpr uint64_t kNoCall = UINT64_MAX;
    branch.visit = visits_;
    if (branch.open.empty()) {
      active_.push_back(&branch - branches_.data());
      ++branch.processes;
      enter(branch, branch.name, CallKind::kProcess, kNoCall);
    }
    size_t same = std::clamp<size_t>(shared, 1, branch.open.size());
    while (same < std::min(path.size(), branch.open.size()) &&
           branch.open[same].call == tables_.frames[path[same]].call())
      ++same;
    leave_to(branch, same);
    for (const uint32_t id : path.subspan(same)) {
      const SummaryFrame& frame = tables_.frames[id];
      enter(branch, tables_.strings[frame.name], frame.kind, frame.call());
    }
    if (path.size() == 1) enter(branch, kNoStackName, CallKind::kNative, kNoCall);
  }

  void end_process() {
    for (const size_t id : std::exchange(active_, {})) {
      Branch& branch = branches_[id];
      leave_to(branch, 0);
      calls_.nodes.insert(calls_.nodes.end(), branch.nodes.begin(), branch.nodes.end());
      branch.nodes = {};
    }
  }

  SummedRows& section_;
  const SectionTables& tables_;
  const CallChoice& choice_;
  SummedCalls& calls_;
  std::vector<Branch> branches_;
  std::vector<size_t> active_;
  int64_t sum_ = 0;
  uint64_t visits_ = 1;
};

}  // namespace

std::shared_ptr<const SummedCalls> add_up_calls(const std::shared_ptr<SummedRows>& section,
                                                const CallChoice& choice) {
  const auto calls = std::make_shared<SummedCalls>();
  calls->section = section;
  if (section->can_have(choice.metric)) CallSummer(*section, choice, *calls).add_all();
  return calls;
}

}  // namespace wick
