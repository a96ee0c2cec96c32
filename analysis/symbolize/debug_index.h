// The ELF files that are at hand, by build id. A name or a path never makes a file match.
//
// Only headers and notes are read here. Symbols and DWARF are for the worker.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "symbolizer/locate/debug_file.h"
#include "symbolizer/locate/foreign_files.h"

namespace wick {

struct IndexedFile {
  std::string path;
  std::string build_id;
  bool has_code = false;
  bool has_symbols = false;
  bool has_dwarf = false;
  bool is_movable = false;    // A library or a position-independent program.
  std::vector<Segment> code;  // As ElfFile::linked_code().
};

// Fails on what is not an ELF file with a build id.
Result<IndexedFile> index_file(const std::string& path);

class DebugIndex {
 public:
  // Each path is an ELF file with a build id, or a folder in and below which any such file counts.
  static Result<DebugIndex> scan(const std::vector<std::string>& paths);

  // The most informative among those with code.
  [[nodiscard]] std::optional<IndexedFile> binary(const std::string& build_id) const;

  // The most informative of all, also of /usr/lib/debug, if it has symbols or DWARF.
  [[nodiscard]] std::optional<IndexedFile> debug_file(const std::string& build_id) const;

  // What was in a folder and could not be read.
  [[nodiscard]] const std::vector<Error>& problems() const { return problems_; }

 private:
  void scan_folder(const std::string& folder);

  std::multimap<std::string, IndexedFile> files_;
  std::vector<Error> problems_;
};

}  // namespace wick
