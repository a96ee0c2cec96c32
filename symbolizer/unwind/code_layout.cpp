#include "symbolizer/unwind/code_layout.h"

#include <gelf.h>

#include <algorithm>
#include <map>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/unwind/elf_layout.h"
#include "symbolizer/unwind/unwind_limits.h"

namespace wick {
namespace {

constexpr size_t kLongestName = 32;
// A file with more has greenlet built in, and has other uses for that call.
constexpr size_t kMostGreenletNameBytes = 32 << 10;

// Calls `visit` with each whole T in `bytes`, which need not be aligned.
template <typename T>
void for_each(Bytes bytes, auto visit) {
  for (ByteReader reader(bytes); reader.remaining() >= sizeof(T);) visit(reader.read<T>());
}

class LayoutReader {
 public:
  LayoutReader(const ElfFile& file, const RuleMap& cfi)
      : file_(file), cfi_(cfi), code_(file.code_segments()) {
    ByteReader reader(program_header(file, PT_DYNAMIC).value_or(Section{}).bytes);
    for (auto entry = reader.read<Elf64_Dyn>(); entry.d_tag != DT_NULL; entry = reader.read<Elf64_Dyn>()) {
      if (entry.d_tag > 0 && entry.d_tag < DT_NUM) dynamic_[entry.d_tag] = entry.d_un.d_val;
    }
  }

  CodeLayout read() {
    for (const Segment& segment : code_)
      layout_.segments.push_back(range_of(segment, segment.address, segment.size));
    read_sections();
    read_process_start();
    read_initializers();
    read_functions();
    read_greenlet_slot();
    layout_.may_hold_libc = dynamic_.contains(DT_NEEDED) ? name_at(dynamic(DT_SONAME)) == "libc.so.6"
                                                         : file_.section(".eh_frame").has_value();
    return std::move(layout_);
  }

 private:
  static CodeRange range_of(const Segment& segment, ElfAddress address, uint64_t size) {
    const uint64_t begin = raw(segment.to_offset(address));
    size = std::min(size, raw(segment.offset) + segment.size - begin);
    return {static_cast<uint32_t>(begin), static_cast<uint32_t>(begin + size)};
  }

  // The offset of an address that is in code without CFI.
  [[nodiscard]] std::optional<uint32_t> uncovered(uint64_t address) const {
    const Segment* segment = code_segment(code_, ElfAddress{address});
    if (address == 0 || segment == nullptr) return std::nullopt;
    const auto offset = static_cast<uint32_t>(raw(segment->to_offset(ElfAddress{address})));
    return cfi_.at(offset).kind == WICK_RULE_NONE ? std::optional(offset) : std::nullopt;
  }

  [[nodiscard]] uint64_t dynamic(int64_t tag) const {
    const auto found = dynamic_.find(tag);
    return found != dynamic_.end() ? found->second : 0;
  }

  // The table that two dynamic tags give by address and size, or else the section with that name.
  [[nodiscard]] Section table(int64_t address_tag, int64_t size_tag, std::string_view name) const {
    const ElfAddress address{dynamic(address_tag)};
    if (address == ElfAddress{0}) return file_.section(name).value_or(Section{});
    const Bytes bytes = file_.bytes_at(address);
    return {address, bytes.first(std::min(bytes.size(), dynamic(size_tag)))};
  }

  // One of the dynamic strings. A long one is cut off.
  [[nodiscard]] std::string_view name_at(uint64_t position) const {
    const std::string_view names = as_text(file_.bytes_at(ElfAddress{dynamic(DT_STRTAB)}));
    const std::string_view name = names.substr(std::min(position, names.size()), kLongestName);
    return name.substr(0, name.find('\0'));
  }

  void read_sections() {
    std::vector<CodeRange> sections;
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(file_.handle(), section)) != nullptr;) {
      GElf_Shdr header{};
      if (gelf_getshdr(section, &header) == nullptr || (header.sh_flags & SHF_EXECINSTR) == 0) continue;
      if (const Segment* segment = code_segment(code_, ElfAddress{header.sh_addr})) {
        sections.push_back(range_of(*segment, ElfAddress{header.sh_addr}, header.sh_size));
      }
    }
    if (sections.empty()) sections = layout_.segments;
    std::ranges::sort(sections, {}, &CodeRange::begin);
    for (CodeRange section : sections) {
      if (!layout_.sections.empty()) section.begin = std::max(section.begin, layout_.sections.back().end);
      if (section.begin < section.end) layout_.sections.push_back(section);
    }
  }

  // Older linkers give every library an entry, at the start of .text. A dynamic loader is the one kind of
  // library that the kernel starts, and it needs no other.
  void read_process_start() {
    if (!dynamic_.contains(DT_NEEDED) || program_header(file_, PT_INTERP))
      layout_.process_start = uncovered(raw(entry_of(file_)));
  }

  void add_initializer(uint64_t address) {
    if (layout_.initializers.size() == unwind_limits::kEntryPoints) return;
    if (const std::optional<uint32_t> offset = uncovered(address)) layout_.initializers.push_back(*offset);
  }

  void read_initializers() {
    add_initializer(dynamic(DT_INIT));
    add_initializer(dynamic(DT_FINI));
    for (const char* name : {".init", ".fini"})
      add_initializer(raw(file_.section(name).value_or(Section{}).address));
    read_array(table(DT_INIT_ARRAY, DT_INIT_ARRAYSZ, ".init_array"));
    read_array(table(DT_FINI_ARRAY, DT_FINI_ARRAYSZ, ".fini_array"));
  }

  void read_array(const Section& array) {
    // lld leaves the slots of a position-independent file empty, and puts each address in a relocation.
    bool has_empty_slot = false;
    for_each<uint64_t>(array.bytes, [&](uint64_t address) {
      has_empty_slot |= address == 0;
      add_initializer(address);
    });
    if (!has_empty_slot) return;
    for_each<Elf64_Rela>(table(DT_RELA, DT_RELASZ, ".rela.dyn").bytes, [&](const Elf64_Rela& relocation) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      if ((type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE) &&
          relocation.r_offset - raw(array.address) < array.bytes.size()) {
        add_initializer(relocation.r_addend);
      }
    });
  }

  void read_functions() {
    for (const char* name : {".dynsym", ".symtab"}) {
      for_each<Elf64_Sym>(file_.section(name).value_or(Section{}).bytes, [&](const Elf64_Sym& symbol) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
            layout_.functions.size() == unwind_limits::kEntryPoints) {
          return;
        }
        if (const std::optional<uint32_t> offset = uncovered(symbol.st_value)) {
          layout_.functions.push_back({*offset, ELF64_ST_BIND(symbol.st_info) != STB_LOCAL});
        }
      });
    }
    std::ranges::sort(layout_.functions, {}, &FunctionStart::offset);
  }

  // The module calls PyObject_Call for nothing else. It is often stripped.
  void read_greenlet_slot() {
    const Bytes names = table(DT_STRTAB, DT_STRSZ, ".dynstr").bytes;
    if (code_.empty() || names.size() > kMostGreenletNameBytes ||
        as_text(names).find("PyInit__greenlet") == std::string_view::npos) {
      return;
    }
    const Bytes symbols = file_.bytes_at(ElfAddress{dynamic(DT_SYMTAB)});
    const auto check = [&](const Elf64_Rela& relocation) {
      const size_t position = std::min(ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym), symbols.size());
      const auto symbol = ByteReader(symbols.subspan(position)).read<Elf64_Sym>();
      if (name_at(symbol.st_name) == "PyObject_Call")
        layout_.greenlet_slot =
            static_cast<int64_t>(raw(code_[0].to_offset(ElfAddress{relocation.r_offset})));
    };
    for_each<Elf64_Rela>(table(DT_RELA, DT_RELASZ, ".rela.dyn").bytes, check);
    for_each<Elf64_Rela>(table(DT_JMPREL, DT_PLTRELSZ, ".rela.plt").bytes, check);
  }

  const ElfFile& file_;
  const RuleMap& cfi_;
  std::vector<Segment> code_;
  std::map<int64_t, uint64_t> dynamic_;  // The standard tags of the dynamic section.
  CodeLayout layout_;
};

}  // namespace

CodeLayout find_code_layout(const ElfFile& file, const RuleMap& cfi) {
  return LayoutReader(file, cfi).read();
}

}  // namespace wick
