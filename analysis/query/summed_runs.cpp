#include "analysis/query/summed_runs.h"

#include <algorithm>

#include "profile/history.h"
#include "profile/saturate.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// Reports look at the file before a stall's, and at the last one. That is a run only if it is this long.
constexpr auto kShortFile = 3s;

// Reports count the profiles that lack waits or stalls.
auto kind_of(const FileFacts& facts) {
  const auto has = [&](auto test) { return std::ranges::any_of(facts.metadata.rates, test); };
  return std::tuple(
      facts.columns, facts.default_column, facts.metadata.host, facts.metadata.rates.empty(),
      facts.metadata.rates.empty() && std::ranges::count(facts.label_keys, kLabels.stall.name) == 0,
      has([](const RateChange& rate) { return rate.frequency != 0 && rate.threshold == 0ns; }),
      has([](const RateChange& rate) { return rate.threshold != 0ns && rate.stall == 0ns; }),
      has([](const RateChange& rate) { return rate.stall != 0ns; }));
}

void append(Metadata& all, const Metadata& more) {
  all.rates.insert(all.rates.end(), more.rates.begin(), more.rates.end());
  all.episodes.insert(all.episodes.end(), more.episodes.begin(), more.episodes.end());
  for (const auto& [cause, count] : more.lost) all.lost[cause] += count;
}

}  // namespace

SummedRuns::SummedRuns(const SummaryChoice& choice, std::chrono::nanoseconds longest, bool cuts_history)
    : places_(choice.summary->head.files.size()) {
  const SummaryHead& head = choice.summary->head;
  decltype(kind_of({})) last_kind;
  std::vector<std::string> last_keys;
  bool is_open = false;
  for (const size_t index : choice.files) {
    const StoredProfile& file = head.files[index].file;
    FileFacts facts = FileFacts::decode(head.files[index].facts);
    facts.columns &= (ColumnSet{1} << head.columns.size()) - 1;
    const auto kind = kind_of(facts);
    if (cuts_history) cut_history(facts.metadata, file.start, file.end());
    const bool is_short = file.duration < kShortFile;
    if (std::exchange(is_open, !is_short) && !is_short && kind == last_kind &&
        runs_.back().span().last == file.start && file.end() - runs_.back().span().first <= longest) {
      Profile& run = runs_.back().builder.profile();
      run.duration += file.duration;
      ++run.summed->files;
      append(run.metadata, facts.metadata);
    } else {
      Profile header{.default_column = facts.default_column,
                     .start = file.start,
                     .duration = file.duration,
                     .metadata = std::move(facts.metadata)};
      for_each_column(facts.columns, [&](size_t column) { header.columns.push_back(head.columns[column]); });
      header.summed.emplace();
      const std::optional<std::string>& host = choice.summary->host;
      if (host && !(host->empty() && header.metadata.host.empty()))
        header.summed->label_keys.emplace(kLabels.host);
      runs_.emplace_back(std::move(header), facts.columns);
      last_kind = kind;
      last_keys.clear();
    }
    places_[index] = runs_.size() - 1;
    if (facts.label_keys == last_keys) continue;
    runs_.back().builder.profile().summed->label_keys.insert(facts.label_keys.begin(),
                                                             facts.label_keys.end());
    last_keys = std::move(facts.label_keys);
  }
}

void SummedRuns::begin() {
  for (Run& run : runs_) {
    run.label_sets_.clear();
    run.locations_.clear();
    run.last_stack_.reset();
  }
}

LabelSetId SummedRuns::Run::labels(const SummedRows& section, uint32_t id) {
  const auto [known, is_new] = label_sets_.try_emplace(id);
  if (!is_new) return known->second;
  const Profile& table = section.labels();
  std::vector<Label> labels = table.label_sets[id];
  for (Label& label : labels)
    label = {builder.string(table.strings[label.key]), builder.string(table.strings[label.text])};
  return known->second = builder.label_set(labels);
}

LabelSetId SummedRuns::Run::with_label(LabelSetId labels, std::string_view key, std::string_view text,
                                       int64_t number) {
  std::vector<Label> set = builder.profile().label_sets[labels];
  const Label label{builder.string(key), builder.string(text), number};
  std::erase_if(set, [&](const Label& own) { return own.key == label.key; });
  set.push_back(label);
  return builder.label_set(set);
}

StackId SummedRuns::Run::stack(const SectionTables& tables, FramePath root_first) {
  if (last_stack_ && std::ranges::equal(root_first, last_path_)) return *last_stack_;
  last_path_.assign(root_first.begin(), root_first.end());
  const auto string = [&](uint32_t id) { return builder.string(tables.strings[id]); };
  std::vector<LocationId> locations;
  locations.reserve(root_first.size());
  for (auto id = root_first.rbegin(); id != root_first.rend(); ++id) {
    const auto [known, is_new] = locations_.try_emplace(*id);
    if (is_new) {
      const SummaryFrame& frame = tables.frames[*id];
      const FunctionId function = builder.function({.name = string(frame.name), .file = string(frame.file)});
      known->second =
          builder.location({.mapping = builder.mapping({string(frame.module), string(frame.build_id)}),
                            .lines = {{function, frame.line}}});
    }
    locations.push_back(known->second);
  }
  return last_stack_.emplace(builder.stack(locations));
}

void SummedRuns::Run::add_event(const SummedRows& section, FramePath path, const SummedRows::Row& row) {
  Sample sample = row.amounts->sample(minute_of(section, row.file));
  sample.stack = stack(section.tables(), path.subspan(1));
  const LabelSetId texts = labels(section, row.labels);
  std::vector<Label> set = builder.profile().label_sets[texts];
  for (SummaryBytes numbers(row.amounts->list); !numbers.empty();)
    set.push_back({.key = builder.string(numbers.text()), .number = numbers.signed_number()});
  sample.labels = builder.label_set(set);
  add(sample, *row.amounts);
}

void SummedRuns::Run::add(const Sample& sample, const RowAmounts& amounts) {
  std::array<int64_t, SummaryHead::kMostColumns> all{};
  const std::span values = std::span(all).first(std::popcount(columns_));
  add_to(values, amounts);
  builder.add(sample, values);
}

void SummedRuns::Run::add_to(std::span<int64_t> values, const RowAmounts& amounts) const {
  if ((amounts.columns & ~columns_) != 0) SummaryBytes::out_of_range();
  const int64_t* value = amounts.values.data();
  for_each_column(amounts.columns, [&](size_t column) {
    int64_t& sum = values[std::popcount(columns_ & ((ColumnSet{1} << column) - 1))];
    sum = saturating_add(sum, *value++);
  });
}

}  // namespace wick
