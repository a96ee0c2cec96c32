#include "analysis/reports/summed_names.h"

#include <algorithm>

#include "profile/names.h"
#include "profile/saturate.h"

namespace wick {
namespace {

using Rows = std::span<const SummedRows::Row>;

constexpr uint32_t kUnnamed = UINT32_MAX;

// A name's total is what was added between its entering the path and its leaving it. Of a recursion, only the
// outermost call counts.
class NameSummer {
 public:
  NameSummer(SummedRows& section, const std::string& metric, std::string_view (*shorten)(std::string_view),
             SummedNames& names)
      : section_(section), metric_(metric), shorten_(shorten), names_(names) {}

  void add_by_frame(Detail detail) {
    const SectionTables& tables = section_.tables();
    std::vector<uint32_t> by_string(tables.strings.size(), kUnnamed);
    section_.for_each(metric_, [&](size_t shared, FramePath path, Rows rows) {
      leave_to(std::max<size_t>(shared, 1) - 1);
      if (!has_counters_ &&
          std::ranges::all_of(rows, [](const auto& row) { return row.amounts->weight == 0; }))
        return;
      for (const uint32_t id : path.subspan(open_.size() + 1)) {
        const SummaryFrame& frame = tables.frames[id];
        const uint32_t text = detail == Detail::kModule ? frame.module : frame.name;
        if (by_string[text] == kUnnamed)
          by_string[text] =
              id_of(detail == Detail::kModule ? module_name(tables.strings[text]) : tables.strings[text]);
        enter(by_string[text]);
      }
      if (path.size() == 1) enter(id_of(kNoStackName));
      add(rows);
    });
    leave_to(0);
  }

  void add_by_label(const std::string& by) {
    std::vector<uint32_t> by_labels(section_.labels().label_sets.size(), kUnnamed);
    section_.for_each(metric_, [&](size_t, FramePath, Rows rows) {
      while (!rows.empty()) {
        const uint32_t labels = rows[0].labels;
        const size_t count =
            std::ranges::find_if(rows, [&](const auto& row) { return row.labels != labels; }) - rows.begin();
        if (by_labels[labels] == kUnnamed) {
          const uint32_t name = names_.labels.id(label_row_name(section_.labels(), {.labels = labels}, by));
          by_labels[labels] = id_of(names_.labels.names()[name]);
        }
        enter(by_labels[labels]);
        add(rows.first(count));
        leave_to(0);
        rows = rows.subspan(count);
      }
    });
  }

 private:
  // These wrap around, which leaves their differences right.
  struct Running {
    uint64_t amount = 0;
    uint64_t kernel = 0;
    double variance = 0;
  };
  struct Open {
    uint32_t name = 0;
    bool is_outermost = false;
    Running before;
  };

  uint32_t id_of(std::string_view name) {
    if (shorten_ != nullptr) name = shorten_(name);
    const auto [known, is_new] = ids_.try_emplace(name, names_.sums.size());
    if (is_new) {
      names_.sums.push_back({name});
      is_open_.push_back(0);
      if (has_counters_) names_.ratios.emplace_back();
    }
    return known->second;
  }

  void enter(uint32_t name) { open_.push_back({name, std::exchange(is_open_[name], 1) == 0, running_}); }

  void leave_to(size_t depth) {
    for (; open_.size() > depth; open_.pop_back()) {
      const auto& [name, is_outermost, before] = open_.back();
      if (!is_outermost) continue;
      is_open_[name] = 0;
      SummedNames::Sum& sum = names_.sums[name];
      sum.total.amount =
          saturating_add(sum.total.amount, static_cast<int64_t>(running_.amount - before.amount));
      sum.total.variance += running_.variance - before.variance;
      sum.kernel = saturating_add(sum.kernel, static_cast<int64_t>(running_.kernel - before.kernel));
    }
  }

  void add(Rows rows) {
    const uint32_t leaf = open_.back().name;
    const Running before = running_;
    StallLengths stalls;
    for (const SummedRows::Row& row : rows) {
      const SummedRows::Amounts& amounts = *row.amounts;
      running_.amount += amounts.weight;
      running_.kernel += amounts.is(RowAmounts::kEndsInKernel) ? amounts.weight : 0;
      running_.variance += amounts.estimate().variance;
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
    names_.sums[leaf].self.add(
        {static_cast<int64_t>(running_.amount - before.amount), running_.variance - before.variance});
    if (stalls.empty()) return;
    for (const Open& open : open_) {
      if (open.is_outermost) names_.stalls[open.name].add(stalls);
    }
  }

  SummedRows& section_;
  const std::string& metric_;
  std::string_view (*shorten_)(std::string_view);
  SummedNames& names_;
  bool has_counters_ = section_.head().columns.size() > all_columns().size();
  RatioColumns ratio_columns_{section_.labels()};
  absl::flat_hash_map<std::string_view, uint32_t> ids_;
  std::vector<uint8_t> is_open_;
  std::vector<Open> open_;
  Running running_;
};

}  // namespace

std::shared_ptr<const SummedNames> add_up_names(const std::shared_ptr<SummedRows>& section,
                                                const std::string& metric, const std::string& by,
                                                std::string_view (*shorten)(std::string_view)) {
  const auto names = std::make_shared<SummedNames>();
  names->section = section;
  if (!section->can_have(metric)) return names;
  NameSummer summer(*section, metric, shorten, *names);
  if (const std::optional<Detail> detail = parse_detail(by)) {
    summer.add_by_frame(*detail);
  } else {
    summer.add_by_label(label_key(by));
  }
  return names;
}

}  // namespace wick
