// A summary: what long queries need of some stored files of one day. docs/internals/summaries.md has the
// layout and the reasons.
//
// Every row says which file it is from. So a query takes the rows of exactly those files that are in its
// range and have not changed, and no summary is ever wrong: it can only lack a file.
#pragma once

#include <functional>

#include "profile/store/stored_profile.h"
#include "summaries/amounts.h"
#include "summaries/section.h"

namespace wick {

enum class SummarySection : uint8_t {
  kTotals,   // Every sum, without its stack.
  kRunning,  // The same with stacks of functions: those without a wait,
  kWaiting,  // and the others.
  // Events, with their lines and all their labels:
  kStalls,     // But for whole parked ones.
  kProcesses,  // As long_lives() leaves them.
  kGrowth      // As growth_of_lives() leaves it.
};
inline constexpr size_t kSections = 6;

// What a query needs to know of a file, apart from its rows.
struct FileFacts {
  Metadata metadata;
  ColumnSet columns = 0;
  std::string default_column;
  std::vector<std::string> label_keys;  // As label_keys() gives them.

  [[nodiscard]] std::string encode() const;
  static FileFacts decode(std::string_view bytes);  // It throws on bad input.
};

struct SummarizedFile {
  StoredProfile file;
  // Where it and all of its rows lie. Empty if it has to be read itself, such as a heap trace.
  TimeSpan reach;
  std::string facts;

  [[nodiscard]] bool has_rows() const { return reach.first < reach.last; }
  [[nodiscard]] bool is_of(const StoredProfile& listed) const {
    return listed.name == file.name && listed.bytes == file.bytes && listed.modified == file.modified;
  }
};

struct SectionPlace {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t crc = 0;
  uint64_t table_bytes = 0;
  ColumnSet columns = 0;  // Of any of its rows.
};

struct SummaryHead {
  static constexpr size_t kMostColumns = 63;

  std::vector<Column> columns;
  std::vector<SummarizedFile> files;  // In the order of their names.
  std::array<SectionPlace, kSections> places;

  [[nodiscard]] const SectionPlace& place(SummarySection section) const {
    return places[static_cast<size_t>(section)];
  }
  // The index of the file, if it is there and has not changed.
  [[nodiscard]] std::optional<size_t> find(const StoredProfile& listed) const;
};

// Of the places, only `columns` has to be set.
std::string encode_summary(const SummaryHead& head, const std::array<SectionBytes, kSections>& sections);

// It may return less than it is asked for.
using ReadSummary = std::function<Result<std::string>(uint64_t offset, uint64_t size)>;
ReadSummary summary_in_memory(std::string bytes);

// Both check a checksum.
Result<SummaryHead> read_head(const ReadSummary& read);
Result<std::string> read_section(const ReadSummary& read, const SectionPlace& place);

}  // namespace wick
