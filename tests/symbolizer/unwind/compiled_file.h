// An ELF file with its compiled table, queried through the look-up that the kernel side uses.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/unwind/unwind_table.h"

namespace wick::test {

// Such as "sp+16 bp@-16", "*(bp-8)+0" or "root".
std::string describe(const wick_rule& rule);

wick_rule find_rule(const UnwindTable& table, uint64_t offset);

std::string fixture(std::string_view name);
std::string system_library(std::string_view name);
std::string contents_of(const std::string& path);
Result<ElfFile> open_image(std::string_view image);

enum class Sections : uint8_t { kKept, kRemoved };

class CompiledFile {
 public:
  // With Sections::kRemoved the compiler sees no sections or symbols, while the test still does.
  explicit CompiledFile(const std::string& path, Sections sections = Sections::kKept);

  [[nodiscard]] const ElfFile& elf() const { return elf_; }
  [[nodiscard]] uint64_t address_of(std::string_view symbol) const;
  [[nodiscard]] uint64_t address_of_section(std::string_view name) const;
  [[nodiscard]] wick_rule rule_at(uint64_t address) const;
  [[nodiscard]] std::string at(uint64_t address) const { return describe(rule_at(address)); }
  [[nodiscard]] std::string at(std::string_view symbol, int64_t plus = 0) const {
    return at(address_of(symbol) + plus);
  }

 private:
  ElfFile elf_;
  UnwindTable table_;
};

}  // namespace wick::test
