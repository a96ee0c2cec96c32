#include "tests/symbolizer/unwind/compiled_file.h"

#include <elf.h>
#include <fmt/core.h>

#include <array>
#include <cstring>
#include <stdexcept>

#include "symbolizer/elf/byte_reader.h"

namespace wick::test {
namespace {

template <typename T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().text());
  return std::move(*result);
}

const char* name_of(uint8_t number) {
  constexpr std::array kNames{"ax", "dx", "cx",  "bx",  "si",  "di",  "bp",  "sp",
                              "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"};
  return kNames.at(number);
}

std::string describe_saved(const char* name, int offset, bool from_bp, bool lost) {
  if (lost) return fmt::format(" {} lost", name);
  if (from_bp) return fmt::format(" {}@bp{:+}", name, offset);
  return offset != 0 ? fmt::format(" {}@{:+}", name, offset) : "";
}

}  // namespace

std::string describe(const wick_rule& rule) {
  if (rule.kind != WICK_RULE_CFA)
    return std::array{"none", "", "signal", "root", "unsupported"}.at(rule.kind);
  const auto has = [&](uint16_t flag) { return (rule.flags & flag) != 0; };
  std::string text = fmt::format("{}{:+}", name_of(rule.cfa_register), rule.cfa_offset);
  if (has(WICK_CFA_INDEXED)) text += fmt::format("+{}*8", name_of(rule.index_register));
  if (has(WICK_CFA_DEREF)) text = fmt::format("*({}){:+}", text, rule.cfa_addend);
  if (has(WICK_RA_IN_REGISTER)) text += fmt::format(" ra={}", name_of(rule.ra_register));
  text += describe_saved("bp", rule.bp_offset, has(WICK_BP_FROM_BP), has(WICK_BP_LOST));
  text += describe_saved("bx", rule.bx_offset, has(WICK_BX_FROM_BP), has(WICK_BX_LOST));
  return has(WICK_ROOT_IF_AX_ZERO) ? text + " or root" : text;
}

wick_rule find_rule(const UnwindTable& table, uint64_t offset) {
  const wick_pool pool{table.words.data(), table.words.size()};
  const size_t position = wick_find_rule(&pool, &table.layout, static_cast<uint32_t>(offset));
  if (position + WICK_RULE_WORDS > table.words.size()) throw std::out_of_range("a rule outside the table");
  wick_rule rule{};
  std::memcpy(&rule, &table.words[position], sizeof(rule));
  return rule;
}

std::string fixture(std::string_view name) { return fmt::format("{}/{}.elf", FIXTURES, name); }
std::string system_library(std::string_view name) {
  return fmt::format("/usr/lib/x86_64-linux-gnu/{}", name);
}
std::string contents_of(const std::string& path) { return or_throw(read_file(path, 1 << 30)); }
Result<ElfFile> open_image(std::string_view image) { return ElfFile::open(or_throw(memory_file(image))); }

CompiledFile::CompiledFile(const std::string& path, Sections sections)
    : elf_(or_throw(ElfFile::open(or_throw(open_file(path))))) {
  std::string image = contents_of(path);
  if (sections == Sections::kRemoved) {
    Elf64_Ehdr header{};
    std::memcpy(&header, image.data(), sizeof(header));
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    std::memcpy(image.data(), &header, sizeof(header));
  }
  table_ = or_throw(compile_unwind_table(or_throw(open_image(image))));
}

uint64_t CompiledFile::address_of(std::string_view symbol) const {
  const bool stripped = !elf_.section(".symtab");
  const Bytes names = elf_.section(stripped ? ".dynstr" : ".strtab").value_or(Section{}).bytes;
  for (ByteReader reader(elf_.section(stripped ? ".dynsym" : ".symtab").value_or(Section{}).bytes);
       !reader.at_end();) {
    const auto entry = reader.read<Elf64_Sym>();
    if (symbol == reinterpret_cast<const char*>(&names[entry.st_name])) return entry.st_value;
  }
  throw std::runtime_error(fmt::format("no symbol {}", symbol));
}

uint64_t CompiledFile::address_of_section(std::string_view name) const {
  if (const std::optional<Section> section = elf_.section(name)) return raw(section->address);
  throw std::runtime_error(fmt::format("no section {}", name));
}

wick_rule CompiledFile::rule_at(uint64_t address) const {
  const Segment* segment = code_segment(elf_.segments(), ElfAddress{address});
  if (segment == nullptr) throw std::runtime_error(fmt::format("no code at {:#x}", address));
  return find_rule(table_, raw(segment->to_offset(ElfAddress{address})));
}

}  // namespace wick::test
