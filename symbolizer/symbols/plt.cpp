#include "symbolizer/symbols/plt.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "symbolizer/symbols/section_list.h"

namespace wick {
namespace {

constexpr std::string_view kEndBranch = "\xf3\x0f\x1e\xfa";
constexpr std::string_view kMoveToR11 = "\x41\xbb";  // mov $imm32, %r11d
constexpr std::string_view kBoundPrefix = "\xf2";
constexpr std::string_view kJumpThroughSlot = "\xff\x25";  // jmp *disp32(%rip)
constexpr std::string_view kPush = "h";                    // push $imm32, opcode 0x68
constexpr std::string_view kTwoByteNop = "\x66\x90";

// What a stub's first instructions say about its relocation.
struct Stub {
  std::optional<uint64_t> slot;
  std::optional<int32_t> relocation_number;  // In .rela.plt. The lazy half of a split stub has only this.
};

std::string_view code_at(const ElfFile& file, uint64_t address, size_t size) {
  const std::span<const uint8_t> bytes = file.bytes_at(ElfAddress{address});
  return {reinterpret_cast<const char*>(bytes.data()), std::min(size, bytes.size())};
}

// Consumes an instruction with a 32-bit operand, if `code` starts with it.
std::optional<int32_t> take_operand(std::string_view& code, std::string_view opcode) {
  int32_t operand = 0;
  if (!code.starts_with(opcode) || code.size() < opcode.size() + sizeof operand) return std::nullopt;
  std::memcpy(&operand, code.data() + opcode.size(), sizeof operand);
  code.remove_prefix(opcode.size() + sizeof operand);
  return operand;
}

Stub decode_stub(const ElfFile& file, const SectionHeader& plt, ElfAddress address) {
  const std::string_view first = code_at(file, plt.sh_addr, 8);
  const size_t size = first.starts_with(kJumpThroughSlot) && first.ends_with(kTwoByteNop) ? 8 : 16;
  const uint64_t start = raw(address) - (raw(address) - plt.sh_addr) % size;
  const std::string_view whole = code_at(file, start, size);

  std::string_view code = whole;
  if (code.starts_with(kEndBranch)) code.remove_prefix(kEndBranch.size());
  take_operand(code, kMoveToR11);
  if (code.starts_with(kBoundPrefix)) code.remove_prefix(kBoundPrefix.size());
  if (const std::optional<int32_t> displacement = take_operand(code, kJumpThroughSlot)) {
    return {.slot = start + (whole.size() - code.size()) + *displacement};
  }
  return {.relocation_number = take_operand(code, kPush)};
}

std::optional<GElf_Rela> find_relocation(const SectionHeader& table, const Stub& stub) {
  Elf_Data* entries = elf_getdata(table.handle, nullptr);
  GElf_Rela relocation{};
  if (stub.slot) {
    // From the end, since a large library starts with a few hundred thousand relative relocations.
    for (auto i = static_cast<int>(table.sh_size / sizeof(Elf64_Rela));
         i > 0 && gelf_getrela(entries, i - 1, &relocation) != nullptr; --i) {
      if (relocation.r_offset == *stub.slot) return relocation;
    }
  } else if (stub.relocation_number && table.name == ".rela.plt" &&
             gelf_getrela(entries, *stub.relocation_number, &relocation) != nullptr) {
    return relocation;
  }
  return std::nullopt;
}

std::string_view symbol_name(const ElfFile& file, const SectionHeader& table, int number) {
  GElf_Sym symbol{};
  if (gelf_getsym(elf_getdata(table.handle, nullptr), number, &symbol) == nullptr) return {};
  const char* name = elf_strptr(file.handle(), table.sh_link, symbol.st_name);
  return name == nullptr ? std::string_view() : name;
}

}  // namespace

std::string_view plt_target(const ElfFile& file, const SymbolTable& symbols, ElfAddress address) {
  const std::vector<SectionHeader> sections = list_sections(file);
  const auto plt = std::ranges::find_if(sections, [&](const SectionHeader& section) {
    return section.is_code() && section.holds(address) &&
           (section.name.starts_with(".plt") || section.name == ".iplt");
  });
  if (plt == sections.end()) return {};

  const Stub stub = decode_stub(file, *plt, address);
  // .rela.plt, the likelier and smaller table, follows .rela.dyn.
  for (auto table = sections.rbegin(); table != sections.rend(); ++table) {
    if (table->sh_type != SHT_RELA || (table->sh_flags & SHF_ALLOC) == 0) continue;
    const std::optional<GElf_Rela> relocation = find_relocation(*table, stub);
    if (!relocation) continue;
    if (GELF_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE) {
      return symbols.find(ElfAddress{static_cast<uint64_t>(relocation->r_addend)});
    }
    if (table->sh_link >= sections.size()) return {};
    return symbol_name(file, sections[table->sh_link], static_cast<int>(GELF_R_SYM(relocation->r_info)));
  }
  return {};
}

}  // namespace wick
