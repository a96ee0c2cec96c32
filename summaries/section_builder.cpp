#include "summaries/section_builder.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "profile/names.h"
#include "profile/saturate.h"

namespace wick {
namespace {

// For each id, its place in that order.
template <typename Less>
std::vector<uint32_t> ranks(size_t size, const Less& less) {
  std::vector<uint32_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, less);
  std::vector<uint32_t> ranks(size);
  for (uint32_t rank = 0; rank < size; ++rank) ranks[order[rank]] = rank;
  return ranks;
}

// Returns the new ids.
template <typename Entry>
std::vector<uint32_t> sort_table(std::vector<Entry>& table) {
  const std::vector<Entry> old = table;
  std::vector<uint32_t> ids = ranks(old.size(), [&](uint32_t a, uint32_t b) { return old[a] < old[b]; });
  for (size_t id = 0; id < old.size(); ++id) table[ids[id]] = old[id];
  return ids;
}

}  // namespace

SectionBuilder::SectionBuilder(const Profile& profile, Rows rows)
    : profile_(profile),
      kind_(rows),
      strings_(profile.strings.size()),
      locations_(rows == Rows::kTotals ? 0 : profile.locations.size()),
      labels_(profile.label_sets.size()) {
  string("");
}

uint32_t SectionBuilder::string(std::string_view text) {
  const auto [known, is_new] = string_ids_.try_emplace(text, tables_.strings.size());
  if (is_new) tables_.strings.push_back(text);
  return known->second;
}

uint32_t SectionBuilder::string_at(StringId id) {
  std::optional<uint32_t>& own = strings_[id];
  if (!own) own = string(profile_.strings[id]);
  return *own;
}

uint32_t SectionBuilder::frame(const SummaryFrame& frame) {
  const auto [known, is_new] = frame_ids_.try_emplace(
      {frame.name, frame.kind, frame.file, frame.module, frame.build_id, frame.line}, tables_.frames.size());
  if (is_new) tables_.frames.push_back(frame);
  return known->second;
}

// The outermost first.
const std::vector<uint32_t>& SectionBuilder::frames_at(LocationId id) {
  std::vector<uint32_t>& frames = locations_[id];
  if (!frames.empty()) return frames;
  const Location& location = profile_.locations[id];
  const Mapping& mapping = profile_.mappings[location.mapping];
  SummaryFrame call{.kind = call_kind(profile_, location),
                    .module = string_at(mapping.file),
                    .build_id = kind_ == Rows::kEvents ? string_at(mapping.build_id) : 0};
  if (location.lines.empty()) {
    call.name = string(texts_.emplace_back(address_name(profile_, location)));
    frames.push_back(frame(call));
  }
  for (auto line = location.lines.rbegin(); line != location.lines.rend(); ++line) {
    const Function& function = profile_.functions[line->function];
    const StringId name = function.name != 0 ? function.name : function.system_name;
    call.name = name != 0 ? string_at(name) : string(texts_.emplace_back(address_name(profile_, location)));
    call.file = string_at(function.file);
    call.line = kind_ == Rows::kEvents ? line->line : 0;
    frames.push_back(frame(call));
    call.kind = inlined_into(call.kind);
  }
  return frames;
}

const SectionBuilder::Labels& SectionBuilder::labels_of(LabelSetId id) {
  if (std::optional<Labels>& known = labels_[id]) return *known;
  Labels labels;
  std::vector<std::pair<std::string_view, std::string>> texts{{kLabels.host, profile_.metadata.host}};
  std::string_view process;
  for (const Label& label : profile_.label_sets[id]) {
    const std::string& key = profile_.strings[label.key];
    if (is_summarized_label(key) || (kind_ == Rows::kEvents && label.text != 0)) {
      texts.emplace_back(key, label_value(profile_, label));
      if (key == kLabels.comm) process = profile_.strings[label.text];
    } else if (kind_ == Rows::kEvents) {
      put_text(labels.numbers, key);
      put_signed(labels.numbers, label.number);
    }
  }
  std::ranges::stable_sort(texts, {}, &decltype(texts)::value_type::first);
  std::string& set = texts_.emplace_back();
  for (const auto& [key, value] : texts) {
    put_text(set, key);
    put_text(set, value);
  }
  const auto [known, is_new] = label_set_ids_.try_emplace(set, tables_.label_sets.size());
  if (is_new) {
    tables_.label_sets.push_back(set);
  } else {
    texts_.pop_back();
  }
  labels.set = known->second;
  labels.process = frame({.name = string(process), .kind = CallKind::kProcess});
  return labels_[id].emplace(std::move(labels));
}

uint32_t SectionBuilder::path_of(uint32_t process, StackId stack) {
  const bool has_stack = kind_ != Rows::kTotals;
  const auto [known, is_new] = stacks_.try_emplace({process, has_stack ? stack : 0});
  if (!is_new) return known->second;
  std::vector<uint32_t>& path = paths_.emplace_back(1, process);
  const std::vector<LocationId>& leaf_first = profile_.stacks[stack];
  for (auto location = leaf_first.rbegin(); has_stack && location != leaf_first.rend(); ++location) {
    const std::vector<uint32_t>& frames = frames_at(*location);
    path.insert(path.end(), frames.begin(), frames.end());
  }
  const std::string_view bytes(reinterpret_cast<const char*>(path.data()), path.size() * sizeof(path[0]));
  const auto [equal, is_distinct] = path_ids_.try_emplace(bytes, paths_.size() - 1);
  if (!is_distinct) paths_.pop_back();
  return known->second = equal->second;
}

void SectionBuilder::add(const Sample& sample, RowAmounts amounts, std::span<const double> variances,
                         std::chrono::microseconds stall_length) {
  const Labels& labels = labels_of(sample.labels);
  const uint32_t path = path_of(labels.process, sample.stack);
  columns_ |= amounts.columns;
  amounts.records = 1;
  amounts.list = labels.numbers;
  size_t place = rows_.size();
  if (kind_ != Rows::kEvents) {
    place = sums_
                .try_emplace({path, labels.set, amounts.flags, amounts.start.count(), amounts.length.count(),
                              amounts.columns, stall_length.count() != 0},
                             place)
                .first->second;
  }
  if (place == rows_.size()) {
    rows_.push_back({path, labels.set, std::move(amounts)});
  } else {
    RowAmounts& sum = rows_[place].amounts;
    ++sum.records;
    std::ranges::transform(sum.values, amounts.values, sum.values.begin(), saturating_add);
  }
  Row& row = rows_[place];
  for (size_t i = 0; i < variances.size(); ++i) row.variances[i] += variances[i];
  if (stall_length.count() != 0) row.stall_lengths.push_back(stall_length);
}

// Returns the place of each path.
std::vector<uint32_t> SectionBuilder::sort_tables(std::vector<uint32_t>& new_label_sets) {
  const std::vector<uint32_t> strings = sort_table(tables_.strings);
  for (SummaryFrame& frame : tables_.frames) {
    for (uint32_t* text : {&frame.name, &frame.file, &frame.module, &frame.build_id}) *text = strings[*text];
  }
  const std::vector<uint32_t> frames = sort_table(tables_.frames);
  for (std::vector<uint32_t>& path : paths_) {
    for (uint32_t& frame : path) frame = frames[frame];
  }
  new_label_sets = sort_table(tables_.label_sets);
  return ranks(paths_.size(), [this](uint32_t a, uint32_t b) {
    return std::is_lt(compare_paths(paths_[a], paths_[b], tables_.frames));
  });
}

SectionBytes SectionBuilder::finish(std::span<const ColumnSet> compared) && {
  std::vector<uint32_t> label_sets;
  const std::vector<uint32_t> places = sort_tables(label_sets);
  std::vector<Row*> order(rows_.size());
  std::iota(order.begin(), order.end(), rows_.data());
  std::ranges::stable_sort(order, {}, [&](const Row* row) {
    return std::tuple(places[row->path], label_sets[row->labels], row->amounts.start);
  });

  SectionWriter writer(tables_, Packing::kQuick);
  std::string lengths;
  std::string bytes;
  for (const Row* before = nullptr; Row* const row : order) {
    if (before == nullptr || before->path != row->path) writer.begin_stack(paths_[row->path]);
    before = row;
    RowAmounts& amounts = row->amounts;
    for (size_t i = 0; i < compared.size(); ++i) {
      if (row->variances[i] != 0)
        amounts.draws[i] =
            static_cast<float>(row->variances[i] / static_cast<double>(amounts.sum_of(compared[i])));
    }
    if (!row->stall_lengths.empty()) {
      std::ranges::sort(row->stall_lengths);
      lengths.clear();
      for (int64_t last = 0; const std::chrono::microseconds length : row->stall_lengths)
        put_number(lengths, length.count() - std::exchange(last, length.count()));
      amounts.list = lengths;
    }
    bytes.clear();
    amounts.encode(bytes);
    writer.add_row(label_sets[row->labels], 0, bytes);
  }
  return std::move(writer).finish();
}

}  // namespace wick
