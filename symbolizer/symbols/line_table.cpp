#include "symbolizer/symbols/line_table.h"

#include <algorithm>
#include <filesystem>

#include "symbolizer/symbols/demangle.h"

namespace wick {
namespace {

constexpr size_t kRowsPerMark = 64;

}  // namespace

LineTable::LineTable(const DwarfImage& image, std::optional<uint64_t> offset, std::string_view folder)
    : program_(offset ? LineProgram::read(image, *offset, folder) : std::nullopt), folder_(folder) {
  if (!program_) return;
  std::vector<NumberedRange> ranges;
  LineRow mark;
  size_t rows = 0;  // From the mark on.
  for (LineRow row; program_->advance(row);) {
    if (rows == kRowsPerMark || (rows > 0 && row.ends_sequence)) {
      if (!mark.is_dropped && mark.address < row.address) {
        ranges.push_back({mark.address, row.address, static_cast<uint32_t>(marks_.size())});
        marks_.push_back(mark);
      }
      rows = 0;
    }
    if (!row.ends_sequence && rows++ == 0) mark = row;
  }
  marks_.shrink_to_fit();
  index_ = RangeIndex(std::move(ranges));
}

// Of several rows at one address, the last counts.
std::optional<LineRow> LineTable::find(ElfAddress address) const {
  const std::optional<uint32_t> mark = index_.find(address);
  if (!mark || !program_) return std::nullopt;
  LineRow found = marks_[*mark];
  for (LineRow row = found; program_->advance(row) && row.address <= raw(address);) found = row;
  return found;
}

const std::string& LineTable::path(uint64_t file) {
  const auto [place, is_new] = paths_.try_emplace(file);
  std::string path = is_new && program_ ? program_->path(file) : "";
  if (path.empty()) return place->second;
  // Where -ffile-prefix-map made the unit's folder relative, some files have it already.
  if (const std::string folder = std::string(folder_) + "/";
      !folder_.empty() && !path.starts_with('/') && !path.starts_with(folder)) {
    path = folder + path;
  }
  path.resize(std::min(path.size(), kMaxNameBytes));
  // clang finds its headers by going up from /bin or /lib, which are links into /usr.
  const bool through_link = path.starts_with("/bin/") || path.starts_with("/lib/");
  place->second = through_link ? path : std::filesystem::path(path).lexically_normal().string();
  return place->second;
}

}  // namespace wick
