// A FileSymbolizer over a test program, with binutils as the independent source of addresses.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "symbolizer/symbols/file_symbolizer.h"

namespace wick::test {

std::string built_program(const std::string& name);

// Runs a command that must succeed, and returns its output.
std::string output_of(const std::vector<std::string>& command);

struct Extent {
  uint64_t start = 0;
  uint64_t size = 0;
};

// According to nm.
Extent extent_of(const std::string& path, const std::string& symbol);

class OpenedProgram {
 public:
  explicit OpenedProgram(const std::string& path, const std::string& debug_folder = "/nonexistent",
                         SymbolDetail detail = SymbolDetail::kFull);

  [[nodiscard]] const ElfFile& file() const { return symbolizer_->file(); }
  std::vector<SourceFrame> frames_at(uint64_t address);

  // Innermost first, as in "inner < outer". Without made-up names.
  std::string names_at(uint64_t address);
  std::vector<std::string> names_in(Extent extent);

 private:
  std::unique_ptr<FileSymbolizer> symbolizer_;
};

}  // namespace wick::test
