#include "symbolizer/symbols/plt.h"

#include <algorithm>
#include <cstring>
#include <optional>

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
  return as_text(file.bytes_at(ElfAddress{address})).substr(0, size);
}

// Consumes an instruction with a 32-bit operand, if `code` starts with it.
std::optional<int32_t> take_operand(std::string_view& code, std::string_view opcode) {
  int32_t operand = 0;
  if (!code.starts_with(opcode) || code.size() < opcode.size() + sizeof operand) return std::nullopt;
  std::memcpy(&operand, code.data() + opcode.size(), sizeof operand);
  code.remove_prefix(opcode.size() + sizeof operand);
  return operand;
}

Stub decode_x86_64_stub(const ElfFile& file, const SectionHeader& plt, ElfAddress address) {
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

// [bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, x16, OFFSET; [autia1716;] br x17; [nop]
Stub decode_arm64_stub(const ElfFile& file, const SectionHeader& plt, ElfAddress address) {
  constexpr uint64_t kSize = 4;
  constexpr uint32_t kBranchTarget = 0xd503245f;
  const auto instruction_at = [&](uint64_t at) {
    std::string_view code = code_at(file, at, kSize);
    return static_cast<uint32_t>(take_operand(code, "").value_or(0));
  };
  uint64_t at = raw(address) / kSize * kSize;
  if (instruction_at(at) == kBranchTarget) at += kSize;
  for (int steps = 0; steps < 6 && at >= plt.sh_addr; ++steps, at -= kSize) {
    const uint32_t page = instruction_at(at);
    const uint32_t load = instruction_at(at + kSize);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) continue;
    const int64_t pages = int64_t{static_cast<int32_t>(page << 8) >> 13} * 4 + (page >> 29 & 3);
    return {.slot = (at & ~uint64_t{0xfff}) + pages * 0x1000 + uint64_t{load >> 10 & 0xfff} * 8};
  }
  return {};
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

PltStubs::PltStubs(const ElfFile& file, const SymbolTable& symbols) : file_(file), symbols_(symbols) {
  std::ranges::copy_if(list_sections(file), std::back_inserter(plts_), [](const SectionHeader& section) {
    return section.is_code() && (section.name.starts_with(".plt") || section.name == ".iplt");
  });
}

std::string_view PltStubs::target(ElfAddress address) const {
  const auto plt =
      std::ranges::find_if(plts_, [&](const SectionHeader& section) { return section.holds(address); });
  if (plt == plts_.end()) return {};

  const std::vector<SectionHeader> sections = list_sections(file_);
  GElf_Ehdr header{};
  const bool is_arm64 = gelf_getehdr(file_.handle(), &header) != nullptr && header.e_machine == EM_AARCH64;
  const Stub stub = (is_arm64 ? decode_arm64_stub : decode_x86_64_stub)(file_, *plt, address);
  // .rela.plt, the likelier and smaller table, follows .rela.dyn.
  for (auto table = sections.rbegin(); table != sections.rend(); ++table) {
    if (table->sh_type != SHT_RELA || (table->sh_flags & SHF_ALLOC) == 0) continue;
    const std::optional<GElf_Rela> relocation = find_relocation(*table, stub);
    if (!relocation) continue;
    if (GELF_R_TYPE(relocation->r_info) == (is_arm64 ? R_AARCH64_IRELATIVE : R_X86_64_IRELATIVE)) {
      return symbols_.find(ElfAddress{static_cast<uint64_t>(relocation->r_addend)});
    }
    if (table->sh_link >= sections.size()) return {};
    return symbol_name(file_, sections[table->sh_link], static_cast<int>(GELF_R_SYM(relocation->r_info)));
  }
  return {};
}

}  // namespace wick
