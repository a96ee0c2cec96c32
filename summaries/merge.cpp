#include "summaries/merge.h"

#include <algorithm>
#include <deque>

namespace wick {
namespace {

constexpr uint32_t kUnused = UINT32_MAX;

// From the ids of one input's table to those of the result.
using NewIds = std::vector<uint32_t>;

// One input's section, and the place in it that the merge has come to.
class Cursor {
 public:
  Cursor(std::string bytes, const NewIds& files)
      : bytes_(std::move(bytes)), files_(files), reader_(bytes_, files.size()) {
    const SectionTables& own = tables();
    const bool is_whole = std::ranges::count(files, kUnused) == 0;
    strings.assign(own.strings.size(), is_whole ? 0 : kUnused);
    frames.assign(own.frames.size(), is_whole ? 0 : kUnused);
    label_sets.assign(own.label_sets.size(), is_whole ? 0 : kUnused);
    if (!is_whole) mark_used();
  }

  [[nodiscard]] const SectionTables& tables() const { return reader_.tables(); }
  [[nodiscard]] FramePath path() const { return path_; }
  [[nodiscard]] bool has_ended() const { return rows_.empty(); }
  [[nodiscard]] std::pair<uint32_t, uint32_t> row() const {
    return {label_sets[rows_.front().labels], files_[rows_.front().file]};
  }
  [[nodiscard]] std::string_view amounts() const { return reader_.amounts()[rows_.front().amounts]; }

  // Goes to the next row that is taken, and returns whether it has the same stack.
  bool advance() {
    bool is_same = true;
    if (!rows_.empty()) rows_ = rows_.subspan(1);
    while (true) {
      while (!rows_.empty() && files_[rows_.front().file] == kUnused) rows_ = rows_.subspan(1);
      if (!rows_.empty()) return is_same;
      if (!reader_.next()) return false;
      const FramePath own = reader_.path();
      is_same = is_same && reader_.shared() == path_.size() && own.size() == path_.size();
      path_.resize(reader_.shared());
      for (const uint32_t frame : own.subspan(path_.size())) path_.push_back(frames[frame]);
      rows_ = reader_.rows();
    }
  }

  NewIds strings;
  NewIds frames;
  NewIds label_sets;

 private:
  // The names of a deleted file must not live on.
  void mark_used() {
    for (size_t marked = 0; reader_.next();) {
      marked = std::min(marked, reader_.shared());
      for (const SectionRow& row : reader_.rows()) {
        if (files_[row.file] == kUnused) continue;
        label_sets[row.labels] = 0;
        for (; marked < reader_.path().size(); ++marked) frames[reader_.path()[marked]] = 0;
      }
    }
    reader_.rewind();
    for (size_t id = 0; id < frames.size(); ++id) {
      const SummaryFrame& frame = tables().frames[id];
      if (frames[id] != kUnused)
        strings[frame.name] = strings[frame.file] = strings[frame.module] = strings[frame.build_id] = 0;
    }
  }

  std::string bytes_;
  const NewIds& files_;
  SectionReader reader_;
  std::vector<uint32_t> path_;
  std::span<const SectionRow> rows_;
};

// Joins the used entries of sorted tables, and gives each its new id.
template <typename Entry, typename Get>
std::vector<Entry> join_tables(std::deque<Cursor>& cursors, NewIds Cursor::* ids, const Get& get) {
  std::vector<std::pair<Entry, uint32_t*>> all;
  for (Cursor& cursor : cursors) {
    const auto before = std::ssize(all);
    for (size_t id = 0; id < (cursor.*ids).size(); ++id) {
      if ((cursor.*ids)[id] != kUnused) all.emplace_back(get(cursor, id), &(cursor.*ids)[id]);
    }
    std::ranges::inplace_merge(all, all.begin() + before, {}, &std::pair<Entry, uint32_t*>::first);
  }
  std::vector<Entry> joined;
  for (const auto& [entry, id] : all) {
    if (joined.empty() || joined.back() != entry) joined.push_back(entry);
    *id = joined.size() - 1;
  }
  return joined;
}

SectionTables join_tables(std::deque<Cursor>& cursors) {
  SectionTables tables;
  tables.strings = join_tables<std::string_view>(
      cursors, &Cursor::strings, [](const Cursor& from, size_t id) { return from.tables().strings[id]; });
  tables.label_sets = join_tables<std::string_view>(
      cursors, &Cursor::label_sets,
      [](const Cursor& from, size_t id) { return from.tables().label_sets[id]; });
  tables.frames = join_tables<SummaryFrame>(cursors, &Cursor::frames, [](const Cursor& from, size_t id) {
    SummaryFrame frame = from.tables().frames[id];
    for (uint32_t* text : {&frame.name, &frame.file, &frame.module, &frame.build_id})
      *text = from.strings[*text];
    return frame;
  });
  return tables;
}

Result<SectionBytes> merge_section(std::deque<Cursor>& cursors, const std::function<bool()>& go_on) {
  constexpr size_t kStacksBetweenChecks = 4096;
  const SectionTables tables = join_tables(cursors);
  SectionWriter writer(tables, Packing::kTight);
  for (Cursor& cursor : cursors) cursor.advance();
  std::vector<Cursor*> least;
  for (size_t stacks = 0;; ++stacks) {
    if (stacks % kStacksBetweenChecks == 0 && !go_on()) return fail("the merge was stopped", {}, ECANCELED);
    for (Cursor& cursor : cursors) {
      if (cursor.has_ended()) continue;
      const std::strong_ordering order = least.empty()
                                             ? std::strong_ordering::less
                                             : compare_paths(cursor.path(), least[0]->path(), tables.frames);
      if (std::is_lt(order)) least.clear();
      if (std::is_lteq(order)) least.push_back(&cursor);
    }
    if (least.empty()) return std::move(writer).finish();
    writer.begin_stack(least[0]->path());
    while (!least.empty()) {
      const auto next = std::ranges::min_element(least, {}, &Cursor::row);
      const auto [labels, file] = (*next)->row();
      writer.add_row(labels, file, (*next)->amounts());
      if (!(*next)->advance()) least.erase(next);
    }
  }
}

}  // namespace

Result<std::string> merge_summaries(std::span<const MergedSummary> inputs,
                                    const std::function<bool()>& go_on) {
  SummaryHead head{.columns = inputs[0].head->columns};
  for (const MergedSummary& input : inputs) {
    for (const size_t file : input.files) head.files.push_back(input.head->files[file]);
  }
  std::ranges::sort(head.files, {},
                    [](const SummarizedFile& one) -> const std::string& { return one.file.name; });
  std::vector<NewIds> files;
  for (const MergedSummary& input : inputs) {
    NewIds& ids = files.emplace_back(input.head->files.size(), kUnused);
    for (const size_t file : input.files) ids[file] = head.find(input.head->files[file].file).value_or(0);
  }
  return reading_summary([&]() -> Result<std::string> {
    std::array<SectionBytes, kSections> sections;
    for (size_t section = 0; section < kSections; ++section) {
      std::deque<Cursor> cursors;
      for (size_t i = 0; i < inputs.size(); ++i) {
        const SectionPlace& place = inputs[i].head->places[section];
        std::string bytes = WICK_TRY(read_section(inputs[i].read, place));
        cursors.emplace_back(std::move(bytes), files[i]);
        head.places[section].columns |= place.columns;
      }
      sections[section] = WICK_TRY(merge_section(cursors, go_on));
    }
    return encode_summary(head, sections);
  });
}

// The tables are there unpacked and joined, and the rows as they are read and as they are written.
size_t merge_memory(const SummaryHead& head) {
  size_t all = 0;
  size_t largest = 0;
  for (const SectionPlace& place : head.places) {
    all += place.size;
    largest = std::max<size_t>(largest, place.size + 2 * place.table_bytes);
  }
  return all + std::max(all, largest);
}

}  // namespace wick
