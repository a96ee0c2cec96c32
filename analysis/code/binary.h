// The very file that a module was mapped from, with its debug information.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/code/file_search.h"
#include "analysis/code/machine_instruction.h"
#include "analysis/code/modules.h"
#include "symbolizer/symbols/file_symbolizer.h"

namespace wick {

struct BinaryPart {
  std::string member;  // Its name in an archive.
  FoundFile file;
};

class Binary {
 public:
  // Takes only a file with the module's build id or, where it has none, one that agrees with its witnesses.
  // The error names what is missing, and the files that were refused. `search` must outlive the binary.
  static Result<Binary> find(FileSearch& search, const CodeModule& module);

  // The binary itself, then any debug files but those of split DWARF, which are sought as they are needed.
  [[nodiscard]] const std::vector<BinaryPart>& parts() const { return parts_; }
  [[nodiscard]] const ElfFile& elf() const { return symbolizer_->file(); }
  [[nodiscard]] const SymbolTable& symbols() const { return symbolizer_->symbols(); }
  // Nothing if it is for another architecture.
  [[nodiscard]] std::optional<InstructionSet> instruction_set() const;

  // Where the code at one of the module's offsets is linked.
  [[nodiscard]] std::optional<uint64_t> address_of(uint64_t offset) const;
  // Without made-up names.
  [[nodiscard]] std::vector<SourceFrame> frames_at(uint64_t address) const;
  [[nodiscard]] std::optional<FrameRange> range_without_symbol(uint64_t address) const {
    return symbolizer_->range_without_symbol(ElfAddress{address});
  }

  // As ReadNumber. A pointer that the loader fills in has the value that it gets if the file is not moved.
  std::optional<uint64_t> read_number(uint64_t address, uint32_t width);

 private:
  Binary(FileSearch& search, const CodeModule& module, ElfFile elf, const FoundFile& file);

  // The error says why it is another file.
  static Result<Binary> check(FileSearch& search, const CodeModule& module, const FoundFile& file);
  [[nodiscard]] bool agrees_with(const CodeModule& module) const;

  std::vector<BinaryPart> parts_;
  std::unique_ptr<FileSymbolizer> symbolizer_;
  std::optional<uint64_t> kernel_shift_;  // From an offset to an address.
  std::optional<absl::flat_hash_map<uint64_t, uint64_t>> pointers_;
};

}  // namespace wick
