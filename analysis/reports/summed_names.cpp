#include "analysis/reports/summed_names.h"

#include <algorithm>
#include <set>

#include "analysis/reports/compared_names.h"
#include "profile/names.h"

namespace wick {
namespace {

using Rows = std::span<const SummedRows::Row>;

// It wraps around, which leaves differences right.
using Amount = uint64_t;

struct StackSum {
  std::array<Amount, 2> amounts{};  // Of rows that end in user space, and in the kernel.
  double variance = 0;

  void add(const StackSum& more, int sign = 1) {
    for (const size_t space : {0, 1}) amounts[space] += more.amounts[space] * sign;
    variance += more.variance * sign;
  }
  [[nodiscard]] Estimate estimate() const {
    return {static_cast<int64_t>(amounts[0] + amounts[1]), variance};
  }
};

// What the two ways of naming rows share.
class NameSummer : public SummedRows::Listener {
 public:
  NameSummer(const SummedRows& section, bool is_compared, SummedNames& names)
      : is_compared_(is_compared),
        names_(names),
        has_counters_(section.head().columns.size() > all_columns().size()),
        ratio_columns_(section.labels()) {}

  void finish() override {
    for (size_t id = 0; id < totals_.size(); ++id) {
      names_.sums[id].total = totals_[id].estimate();
      names_.sums[id].kernel = static_cast<int64_t>(totals_[id].amounts[1]);
    }
  }

 protected:
  uint32_t id_of(std::string_view name) {
    if (is_compared_) name = compared_function(name);
    const auto [known, is_new] = ids_.try_emplace(name, names_.sums.size());
    if (is_new) {
      names_.sums.push_back({name});
      totals_.emplace_back();
      if (has_counters_) names_.ratios.emplace_back();
    }
    return known->second;
  }

  // Gives the rows to the leaf's self, and their stalls to each of all_names(). Returns their sum.
  StackSum add(Rows rows, uint32_t leaf, const auto& all_names) {
    StackSum sum;
    StallLengths stalls;
    for (const SummedRows::Row& row : rows) {
      const SummedRows::Amounts& amounts = *row.amounts;
      sum.amounts[amounts.is(RowAmounts::kEndsInKernel) ? 1 : 0] += amounts.weight;
      sum.variance += amounts.estimate().variance;
      if (has_counters_) {
        std::array<int64_t, SummaryHead::kMostColumns> values{};
        amounts.add_to(values);
        names_.ratios[leaf].add(ratio_columns_.read(values));
      }
      if (amounts.list.empty() || amounts.weight == 0) continue;
      SummedRows::for_each_stall(amounts, [&](std::chrono::nanoseconds length) {
        stalls.add(length);
        ++names_.stall_count;
      });
    }
    names_.sums[leaf].self.add(sum.estimate());
    if (stalls.empty()) return sum;
    for (const uint32_t name : all_names()) names_.stalls[name].add(stalls);
    return sum;
  }

  std::span<StackSum> totals() { return totals_; }

 private:
  std::vector<StackSum> totals_;
  bool is_compared_;
  SummedNames& names_;
  bool has_counters_;
  RatioColumns ratio_columns_;
  absl::flat_hash_map<std::string_view, uint32_t> ids_;
};

class LabelSummer : public NameSummer {
 public:
  LabelSummer(const SummedRows& section, const std::string& by, bool is_compared, SummedNames& names)
      : NameSummer(section, is_compared, names) {
    for (LabelSetId labels = 0; labels < section.labels().label_sets.size(); ++labels) {
      const uint32_t name = names.labels.id(label_row_name(section.labels(), {.labels = labels}, by));
      by_labels_.push_back(id_of(names.labels.names()[name]));
    }
  }

  void visit(size_t, FramePath, Rows rows) override {
    while (!rows.empty()) {
      const uint32_t name = by_labels_[rows[0].labels];
      const size_t count =
          std::ranges::find_if(rows, [&](const auto& row) { return by_labels_[row.labels] != name; }) -
          rows.begin();
      totals()[name].add(add(rows.first(count), name, [name] { return std::array{name}; }));
      rows = rows.subspan(count);
    }
  }

 private:
  std::vector<uint32_t> by_labels_;
};

// Most calls of a tree are in one stack only, and get its amount when the next stack shows that. The others
// are held: they get what is added between then and their leaving the path. A name counts once in a stack.
class FrameSummer : public NameSummer {
 public:
  FrameSummer(const SummedRows& section, Detail detail, bool is_compared, SummedNames& names)
      : NameSummer(section, is_compared, names),
        needs_variance_(is_compared),
        no_stack_(section.tables().frames.size()) {
    const SectionTables& tables = section.tables();
    for (const SummaryFrame& frame : tables.frames)
      by_frame_.push_back(id_of(detail == Detail::kModule ? module_name(tables.strings[frame.module])
                                                          : tables.strings[frame.name]));
    by_frame_.push_back(id_of(kNoStackName));
    marks_.resize(totals().size());
    for (std::vector<Amount>& amounts : of_tails_) amounts.resize(totals().size());
  }

  void visit(size_t shared, FramePath path, Rows rows) override {
    move_on(std::max<size_t>(shared, 1) - 1);
    tail_.assign(path.begin() + 1 + std::ssize(held_), path.end());
    if (path.size() == 1) tail_.push_back(no_stack_);
    last_ = add(rows, by_frame_[path.size() == 1 ? no_stack_ : path.back()], [this] {
      std::set<uint32_t> all;
      for (const Held& call : held_) all.insert(call.name);
      for (const uint32_t frame : tail_) all.insert(by_frame_[frame]);
      return all;
    });
  }

  void finish() override {
    move_on(0);
    for (size_t name = 0; name < marks_.size(); ++name)
      totals()[name].add({{of_tails_[0][name], of_tails_[1][name]}});
    NameSummer::finish();
  }

 private:
  static constexpr uint32_t kHeld = UINT32_MAX;

  struct Held {
    uint32_t name = 0;
    uint32_t is_outermost = 0;
  };

  // From the last stack to one that has so many of its calls.
  void move_on(size_t shared) {
    const size_t to_hold = shared - std::min(shared, held_.size());
    for (const uint32_t frame : std::span(tail_).first(to_hold)) {
      Held& call = held_.emplace_back();
      call.name = by_frame_[frame];
      call.is_outermost = std::exchange(marks_[call.name], kHeld) != kHeld ? 1 : 0;
      if (call.is_outermost != 0) totals()[call.name].add(running_, -1);
    }
    add_to_tail(std::span(tail_).subspan(to_hold));
    running_.add(last_);
    for (; held_.size() > shared; held_.pop_back()) {
      if (held_.back().is_outermost == 0) continue;
      totals()[held_.back().name].add(running_);
      marks_[held_.back().name] = 0;
    }
  }

  // This takes most of a long query's time. Names repeat at random, so the usual case does not branch, and
  // it touches as little memory as it can.
  void add_to_tail(FramePath tail) {
    const uint32_t stack = ++stacks_;
    const uint32_t* const names = by_frame_.data();
    uint32_t* const marks = marks_.data();
    if (needs_variance_ || (last_.amounts[0] != 0 && last_.amounts[1] != 0)) {
      for (const uint32_t frame : tail) {
        if (marks[names[frame]] >= stack) continue;
        marks[names[frame]] = stack;
        totals()[names[frame]].add(last_);
      }
      return;
    }
    const size_t space = last_.amounts[1] != 0 ? 1 : 0;
    const Amount amount = last_.amounts[space];
    Amount* const sums = of_tails_[space].data();
    for (const uint32_t frame : tail) {
      const uint32_t name = names[frame];
      const uint32_t mark = marks[name];
      sums[name] += amount & -static_cast<Amount>(mark < stack);
      marks[name] = std::max(mark, stack);
    }
  }

  bool needs_variance_;
  uint32_t no_stack_;  // As if it were a frame.
  std::vector<uint32_t> by_frame_;
  std::vector<uint32_t> marks_;  // By name: kHeld, or the last stack that it got.
  std::array<std::vector<Amount>, 2> of_tails_;
  std::vector<Held> held_;
  std::vector<uint32_t> tail_;  // The last stack's other frames.
  StackSum last_;
  StackSum running_;  // Before `last_`.
  uint32_t stacks_ = 0;
};

}  // namespace

std::shared_ptr<const SummedNames> add_up_names(const std::shared_ptr<SummedRows>& section,
                                                const std::string& metric, const std::string& by,
                                                bool is_compared) {
  const auto names = std::make_shared<SummedNames>();
  names->section = section;
  if (!section->can_have(metric)) return names;
  if (const std::optional<Detail> detail = parse_detail(by)) {
    if (!section->is_rough())
      section->listen(metric, std::make_unique<FrameSummer>(*section, *detail, is_compared, *names));
  } else {
    section->listen(metric, std::make_unique<LabelSummer>(*section, label_key(by), is_compared, *names));
  }
  return names;
}

}  // namespace wick
