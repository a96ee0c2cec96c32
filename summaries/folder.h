// The summaries of a folder of stored profiles lie in a hidden folder within it.
//
//   1767312000-1767398400-9f3a12bc.summary
//
// A name has the Unix seconds between which its files lie, and a checksum, so its content never changes.
#pragma once

#include <optional>

#include "base/fd.h"
#include "summaries/summary_file.h"

namespace wick {

inline constexpr std::string_view kSummaryFolder = ".summaries";

struct StoredSummary {
  std::string name;
  TimeSpan span;
  uint64_t bytes = 0;
  WallTime modified;

  // Its files all start on one day, in UTC.
  [[nodiscard]] WallTime day() const { return std::chrono::floor<std::chrono::days>(span.first); }
};

std::string summary_name(const SummaryHead& head, std::string_view bytes);
std::optional<StoredSummary> parse_summary_name(std::string_view name);

// These take the folder of the profiles, and follow no link within it. What cannot be listed is not there.
Result<Fd> open_summary_folder(const std::string& folder);
std::vector<StoredSummary> list_summaries(const std::string& folder);
Result<Fd> open_summary(const std::string& folder, const std::string& name);

ReadSummary summary_in_file(Fd file);

}  // namespace wick
