#include "symbolizer/symbols/symbol_table.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <tuple>

#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/section_list.h"

namespace wick {
namespace {

constexpr GElf_Versym kNotDefaultVersion = 0x8000;

struct Symbol {
  uint64_t start = 0;
  uint64_t end = 0;  // Without a size: the farthest that it may reach.
  const char* name = nullptr;
  bool sized = false;
  bool typed = false;
  bool local = false;
  bool old_version = false;
};

std::string_view without_version(std::string_view name) { return name.substr(0, name.find('@')); }

// Lower is better: free before cfree@GLIBC_2.2.5, __libc_free and __GI___libc_free.
auto alias_rank(const Symbol& symbol) {
  const std::string_view full = symbol.name;
  const std::string_view name = without_version(full);
  const bool old_version =
      symbol.old_version || (name != full && !full.substr(name.size()).starts_with("@@"));
  // The vDSO's plain aliases would be mistaken for the libc functions that call them.
  const bool vdso = name.starts_with("__vdso_");
  return std::tuple(!symbol.sized, !symbol.typed, symbol.local, old_version, !vdso,
                    name.find_first_not_of('_'), name.size(), name);
}

const SectionHeader* first_of_type(const std::vector<SectionHeader>& sections, GElf_Word type) {
  const auto found = std::ranges::find(sections, type, &SectionHeader::sh_type);
  return found == sections.end() ? nullptr : &*found;
}

std::vector<Symbol> read_symbols(const ElfFile& file) {
  const std::vector<SectionHeader> sections = list_sections(file);
  const SectionHeader* table = first_of_type(sections, SHT_SYMTAB);
  const bool complete = table != nullptr;
  if (!complete) table = first_of_type(sections, SHT_DYNSYM);
  if (table == nullptr) return {};
  const SectionHeader* version_table = complete ? nullptr : first_of_type(sections, SHT_GNU_versym);
  Elf_Data* versions = version_table == nullptr ? nullptr : elf_getdata(version_table->handle, nullptr);
  Elf_Data* entries = elf_getdata(table->handle, nullptr);

  // A symbol's section is found by address: objcopy removes sections without renumbering those in .dynsym.
  std::vector<SectionHeader> code = sections;
  std::erase_if(code,
                [](const SectionHeader& section) { return !section.is_code() || section.sh_size == 0; });
  std::ranges::sort(code, {}, &SectionHeader::sh_addr);

  std::vector<Symbol> symbols;
  GElf_Sym entry{};
  for (int i = 0; gelf_getsym(entries, i, &entry) != nullptr; ++i) {
    const int type = GELF_ST_TYPE(entry.st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) continue;
    if (entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS) continue;
    const auto after = std::ranges::upper_bound(code, entry.st_value, {}, &SectionHeader::sh_addr);
    if (after == code.begin() || !std::prev(after)->holds(ElfAddress{entry.st_value})) continue;
    const SectionHeader& section = *std::prev(after);
    const char* name = elf_strptr(file.handle(), table->sh_link, entry.st_name);
    if (name == nullptr || *name == '\0') continue;
    // The assembler's own labels, such as .L3 and $x.
    if (type == STT_NOTYPE && (*name == '.' || *name == '$')) continue;

    uint64_t size = section.sh_addr + section.sh_size - entry.st_value;
    if (entry.st_size != 0) {
      size = std::min(size, entry.st_size);
    } else if (!complete && section.name != ".init" && section.name != ".fini") {
      size = 1;
    }
    GElf_Versym version = 0;
    if (versions != nullptr) gelf_getversym(versions, i, &version);
    symbols.push_back({.start = entry.st_value,
                       .end = entry.st_value + size,
                       .name = name,
                       .sized = entry.st_size != 0,
                       .typed = type != STT_NOTYPE,
                       .local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
                       .old_version = (version & kNotDefaultVersion) != 0});
  }
  return symbols;
}

}  // namespace

SymbolTable::SymbolTable(const ElfFile& file, const ElfFile* more) {
  std::vector<Symbol> symbols = read_symbols(file);
  if (more != nullptr) std::ranges::copy(read_symbols(*more), std::back_inserter(symbols));
  // Of the symbols at one address the longest comes first, so that those within it get higher numbers.
  const auto place = [](const Symbol& symbol) {
    return std::tuple(symbol.start, !symbol.sized, ~symbol.end);
  };
  std::ranges::sort(symbols, {}, place);

  std::vector<NumberedRange> ranges;
  uint64_t covered_until = 0;
  for (auto first = symbols.begin(), next = first; first != symbols.end(); first = next) {
    next = std::find_if(first, symbols.end(), [&](const Symbol& s) { return place(s) != place(*first); });
    Symbol best = *std::ranges::min_element(first, next, {}, alias_rank);
    if (!best.sized) {
      if (best.start < covered_until) continue;  // A label inside a function.
      if (next != symbols.end()) best.end = std::min(best.end, next->start);
    }
    covered_until = std::max(covered_until, best.end);
    ranges.push_back({best.start, best.end, static_cast<uint32_t>(names_.size())});
    names_.push_back(best.name);
  }
  index_ = RangeIndex(std::move(ranges));
}

std::string_view SymbolTable::find(ElfAddress address) const {
  const std::optional<uint32_t> number = index_.find(address);
  return number ? without_version(names_[*number]) : std::string_view();
}

Variables::Variables(const ElfFile& symbols) {
  std::vector<NumberedRange> ranges;
  for_each_symbol(symbols, [&](const GElf_Sym& symbol, std::string_view name) {
    if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_value + symbol.st_size <= symbol.st_value)
      return;
    ranges.push_back(
        {symbol.st_value, symbol.st_value + symbol.st_size, static_cast<uint32_t>(ranges.size())});
    starts_and_names_.emplace_back(symbol.st_value, name);
  });
  index_ = RangeIndex(std::move(ranges));
}

Symbolized Variables::find(std::span<const Segment> segments, FileOffset offset) const {
  for (const Segment& segment : segments | std::views::reverse) {
    if (segment.executable || offset < segment.offset) continue;
    const ElfAddress address = segment.to_address(offset);
    const std::optional<uint32_t> number = index_.find(address);
    if (!number) break;
    const auto& [start, name] = starts_and_names_[*number];
    return {raw(address) - start, {{.function = demangle(name)}}};
  }
  return {};
}

}  // namespace wick
