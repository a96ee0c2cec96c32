// Adds names and lines to any number of profiles in three steps: note what they lack, look it up a module at
// a time, and apply it. So each debug file is parsed once, and only one is in memory.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/symbolize/module_lookup.h"
#include "analysis/symbolize/pprof_edit.h"

namespace wick {

// An address counts once, however many profiles have it.
struct ModuleReport {
  std::string path;
  std::string build_id;
  size_t addresses = 0;  // That lacked a name or a line.
  size_t names_added = 0;
  size_t lines_added = 0;
  size_t without_name = 0;  // Afterwards.
  size_t without_line = 0;
  std::vector<std::string> files;
  std::string why_not;  // Empty if no address is left without a line.
  std::optional<Error> failure;
};

class LateNames {
 public:
  explicit LateNames(BuildIdSearch search) : search_(std::move(search)) {}

  // Both take a file that decode_pprof() accepts.
  Result<> note(std::string_view pprof);
  // Nothing if there is nothing to add.
  Result<std::optional<std::string>> apply(std::string_view pprof);
  // What the last apply() added has been written, and so counts in the report.
  void confirm();

  // What has been noted since the last call.
  void look_up();

  // The modules that lacked anything, by path.
  [[nodiscard]] std::vector<ModuleReport> report() const;

 private:
  struct Address {
    NameDetail before = NameDetail::kLine;  // The least that a profile had.
    NameDetail added = NameDetail::kNothing;
    bool is_looked_up = false;
    bool was_applied = false;
    std::vector<SourceFrame> frames;
  };
  struct Module {
    std::map<Place, Address> addresses;  // Those without a line.
    // Whether this gets its line again tells if the DWARF is at hand, and only has gaps.
    std::optional<Place> place_with_line;
    ModuleReport report;
  };
  // Anyone can copy a build id, so a file at one path does not speak for another path.
  using ModuleKey = std::pair<std::string, std::string>;

  void look_up(Module& module);

  BuildIdSearch search_;
  std::map<ModuleKey, Module> modules_;
  std::vector<Address*> applied_;
};

}  // namespace wick
