// Finds ELF files by build id: among those that the user gave, in the debug folder, and on debuginfod
// servers. A name or a path never makes a file match.
//
// Only headers and notes are read here. Symbols and DWARF are for the worker.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "symbolizer/locate/debug_file.h"
#include "symbolizer/locate/debuginfod.h"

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

class BuildIdSearch {
 public:
  // Each path is an ELF file with a build id, or a folder in and below which any such file counts.
  static Result<BuildIdSearch> scan(const std::vector<std::string>& paths);

  // The most informative among those with code.
  [[nodiscard]] std::optional<IndexedFile> binary(const std::string& build_id) const;

  // The most informative of all, also of /usr/lib/debug, if it has symbols or DWARF.
  [[nodiscard]] std::optional<IndexedFile> debug_file(const std::string& build_id) const;

  void use_servers(Debuginfod servers) { servers_ = std::move(servers); }
  [[nodiscard]] bool has_servers() const { return servers_.has_value(); }

  // The servers are asked once for each id. If none has it, the code is ENOENT.
  const Result<IndexedFile>& download(const std::string& build_id);

  // What was in a folder and could not be read.
  [[nodiscard]] const std::vector<Error>& problems() const { return problems_; }

 private:
  void scan_folder(const std::string& folder);

  std::multimap<std::string, IndexedFile> files_;
  std::vector<Error> problems_;
  std::optional<Debuginfod> servers_;
  std::map<std::string, Result<IndexedFile>> downloads_;
};

}  // namespace wick
