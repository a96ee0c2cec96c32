// The very file that a module was mapped from, with its debug information. The sandboxed worker parses them.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/code/machine_instruction.h"
#include "analysis/code/modules.h"
#include "analysis/code/runners.h"
#include "symbolizer/locate/file_search.h"
#include "symbolizer/worker/worker.h"

namespace wick {

struct BinaryPart {
  std::string member;  // Its name in an archive.
  FoundFile file;
};

// What the worker fails to answer is left out, and noted among the search's problems.
class Binary {
 public:
  // Takes only a file with the module's build id or, where it has none, one that agrees with its recorded
  // frames. The error names what is missing, and the files that were refused. `search` and `worker` must
  // outlive the binary.
  static Result<std::unique_ptr<Binary>> find(FileSearch& search, Worker& worker, const CodeModule& module,
                                              const Runners& runners);
  ~Binary() { worker_.forget(code_.id); }

  // The binary itself, then any debug files but those of split DWARF, which are sought as they are needed.
  [[nodiscard]] const std::vector<BinaryPart>& parts() const { return parts_; }
  [[nodiscard]] const FoundFile& file() const { return parts_.front().file; }
  // Those of split DWARF that the addresses so far have needed. They are too many to hold open.
  [[nodiscard]] const std::vector<SoughtFile>& split_files() const { return split_files_; }
  [[nodiscard]] Result<FoundFile> find_split(const SoughtFile& wanted) const;
  // Nothing if it is for another architecture.
  [[nodiscard]] std::optional<InstructionSet> instruction_set() const;

  [[nodiscard]] const std::string& build_id() const { return facts_.build_id; }

  // Who chose the paths in it.
  [[nodiscard]] PathAuthors authors() const;
  // Whether any of the frames that were looked up is in this source file.
  [[nodiscard]] bool has_named(const std::string& source) const { return sources_.contains(source); }

  // Where the code at one of the module's offsets is linked.
  [[nodiscard]] std::optional<uint64_t> address_of(uint64_t offset) const;

  // Asks for many addresses at once, which frames_at() then knows.
  void look_up(std::span<const uint64_t> addresses);
  // Without made-up names.
  const std::vector<SourceFrame>& frames_at(uint64_t address);

  // One for each address.
  std::vector<FunctionBounds> bounds_at(std::span<const uint64_t> addresses);

  // As loaded_bytes().
  std::string bytes_at(uint64_t address, size_t size);
  // As ReadNumber.
  std::optional<uint64_t> read_number(uint64_t address, uint32_t width);

 private:
  Binary(FileSearch& search, Worker& worker, const CodeModule& module, Runners runners,
         const FoundFile& file);

  // The error says why it is another file.
  Result<> check(const CodeModule& module);
  [[nodiscard]] bool agrees_with(const CodeModule& module);
  [[nodiscard]] SoughtFile sought(const DebugPath& place) const;
  Result<> add_debug_files();
  Fd open_debug_file(const DebugPath& place);
  void note_failure(const std::string& why);

  FileSearch& search_;
  Worker& worker_;
  Runners runners_;
  std::string folder_in_archive_;
  std::vector<BinaryPart> parts_;
  std::vector<SoughtFile> split_files_;
  Users writers_;  // Of all the files that the worker has taken.
  CodeFile code_;
  ElfFacts facts_;
  std::optional<uint64_t> kernel_shift_;                 // From an offset to an address.
  std::map<uint64_t, std::vector<SourceFrame>> frames_;  // By address.
  std::set<std::string> sources_;
  std::map<uint64_t, std::string> data_;  // Runs of bytes, by their first address.
};

// Who chose a source's path. That is the binary's owner only if the binary itself says so, since a process
// can take any program's path and build id. Else it is whoever ran the code, and whoever may have put it
// there.
PathAuthors authors_of_source(const std::string& source, const CodeModule& module, const Runners& runners,
                              const Binary* binary);

}  // namespace wick
