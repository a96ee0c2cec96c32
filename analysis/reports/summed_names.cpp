#include "analysis/reports/summed_names.h"

#include <algorithm>
#include <set>

#include "profile/names.h"

namespace wick {
namespace {

using Rows = std::span<const SummedRows::Row>;
using Shorten = std::string_view (*)(std::string_view);

// These wrap around, which leaves their differences right.
struct Amount {
  uint64_t all = 0;
  uint64_t kernel = 0;
  double variance = 0;

  void add(const Amount& more) { *this = {all + more.all, kernel + more.kernel, variance + more.variance}; }
  void subtract(const Amount& less) {
    *this = {all - less.all, kernel - less.kernel, variance - less.variance};
  }
};

// What the two ways of naming rows share.
class NameSummer : public SummedRows::Listener {
 public:
  NameSummer(const SummedRows& section, Shorten shorten, SummedNames& names)
      : shorten_(shorten),
        names_(names),
        has_counters_(section.head().columns.size() > all_columns().size()),
        ratio_columns_(section.labels()) {}

  void finish() override {
    for (size_t id = 0; id < tallies_.size(); ++id) {
      const Amount& total = tallies_[id].total;
      names_.sums[id].total = {static_cast<int64_t>(total.all), total.variance};
      names_.sums[id].kernel = static_cast<int64_t>(total.kernel);
    }
  }

 protected:
  struct Tally {
    Amount total;
    uint64_t mark = 0;
  };

  uint32_t id_of(std::string_view name) {
    if (shorten_ != nullptr) name = shorten_(name);
    const auto [known, is_new] = ids_.try_emplace(name, names_.sums.size());
    if (is_new) {
      names_.sums.push_back({name});
      tallies_.emplace_back();
      if (has_counters_) names_.ratios.emplace_back();
    }
    return known->second;
  }

  // Gives the rows to the leaf's self, and their stalls to each of all_names(). Returns their sum.
  Amount add(Rows rows, uint32_t leaf, const auto& all_names) {
    Amount sum;
    StallLengths stalls;
    for (const SummedRows::Row& row : rows) {
      const SummedRows::Amounts& amounts = *row.amounts;
      const auto weight = static_cast<uint64_t>(amounts.weight);
      sum.add({weight, amounts.is(RowAmounts::kEndsInKernel) ? weight : 0, amounts.estimate().variance});
      if (has_counters_) {
        std::array<int64_t, SummaryHead::kMostColumns> values{};
        amounts.add_to(values);
        names_.ratios[leaf].add(ratio_columns_.read(values));
      }
      if (amounts.list.empty() || weight == 0) continue;
      SummedRows::for_each_stall(amounts, [&](std::chrono::nanoseconds length) {
        stalls.add(length);
        ++names_.stall_count;
      });
    }
    names_.sums[leaf].self.add({static_cast<int64_t>(sum.all), sum.variance});
    if (stalls.empty()) return sum;
    for (const uint32_t name : all_names()) names_.stalls[name].add(stalls);
    return sum;
  }

  std::span<Tally> tallies() { return tallies_; }

 private:
  std::vector<Tally> tallies_;
  Shorten shorten_;
  SummedNames& names_;
  bool has_counters_;
  RatioColumns ratio_columns_;
  absl::flat_hash_map<std::string_view, uint32_t> ids_;
};

class LabelSummer : public NameSummer {
 public:
  LabelSummer(const SummedRows& section, const std::string& by, Shorten shorten, SummedNames& names)
      : NameSummer(section, shorten, names) {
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
      tallies()[name].total.add(add(rows.first(count), name, [name] { return std::array{name}; }));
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
  FrameSummer(const SummedRows& section, Detail detail, Shorten shorten, SummedNames& names)
      : NameSummer(section, shorten, names), no_stack_(section.tables().frames.size()) {
    const SectionTables& tables = section.tables();
    for (const SummaryFrame& frame : tables.frames)
      by_frame_.push_back(id_of(detail == Detail::kModule ? module_name(tables.strings[frame.module])
                                                          : tables.strings[frame.name]));
    by_frame_.push_back(id_of(kNoStackName));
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
    NameSummer::finish();
  }

 private:
  static constexpr uint64_t kHeld = UINT64_MAX;  // Any other mark is the last stack that the name got.

  struct Held {
    uint32_t name = 0;
    uint32_t is_outermost = 0;
  };

  // From the last stack to one that has so many of its calls.
  void move_on(size_t shared) {
    const size_t to_hold = shared - std::min(shared, held_.size());
    for (const uint32_t frame : std::span(tail_).first(to_hold)) {
      Tally& tally = tallies()[by_frame_[frame]];
      const bool is_outermost = std::exchange(tally.mark, kHeld) != kHeld;
      held_.emplace_back().name = by_frame_[frame];
      held_.back().is_outermost = is_outermost ? 1 : 0;
      if (is_outermost) tally.total.subtract(running_);
    }
    // Names repeat at random, so this chooses by an index and does not branch.
    const std::array<Amount, 2> amounts{Amount(), last_};
    const uint64_t stack = ++stacks_;
    const uint32_t* const names = by_frame_.data();
    Tally* const all = tallies().data();
    for (const uint32_t frame : std::span(tail_).subspan(to_hold)) {
      Tally& tally = all[names[frame]];
      tally.total.add(amounts[tally.mark < stack ? 1 : 0]);
      tally.mark = std::max(tally.mark, stack);
    }
    running_.add(last_);
    for (; held_.size() > shared; held_.pop_back()) {
      if (held_.back().is_outermost == 0) continue;
      Tally& tally = tallies()[held_.back().name];
      tally.total.add(running_);
      tally.mark = 0;
    }
  }

  uint32_t no_stack_;  // As if it were a frame.
  std::vector<uint32_t> by_frame_;
  std::vector<Held> held_;
  std::vector<uint32_t> tail_;  // The last stack's other frames.
  Amount last_;
  Amount running_;  // Before `last_`.
  uint64_t stacks_ = 0;
};

}  // namespace

std::shared_ptr<const SummedNames> add_up_names(const std::shared_ptr<SummedRows>& section,
                                                const std::string& metric, const std::string& by,
                                                Shorten shorten) {
  const auto names = std::make_shared<SummedNames>();
  names->section = section;
  if (!section->can_have(metric)) return names;
  if (const std::optional<Detail> detail = parse_detail(by)) {
    section->listen(metric, std::make_unique<FrameSummer>(*section, *detail, shorten, *names));
  } else {
    section->listen(metric, std::make_unique<LabelSummer>(*section, label_key(by), shorten, *names));
  }
  return names;
}

}  // namespace wick
