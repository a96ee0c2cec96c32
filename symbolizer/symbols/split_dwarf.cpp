#include "symbolizer/symbols/split_dwarf.h"

#include <dwarf.h>

#include <algorithm>

#include "symbolizer/symbols/dwarf_package.h"

namespace wick {
namespace {

// Of .debug_rnglists, before its table of offsets.
constexpr size_t kRangeListsHeader = 12;

// Each attribute has a standard name and the one that GNU gave it for DWARF 4.
Dwarf_Attribute* either(Dwarf_Die& entry, unsigned name, unsigned older_name, Dwarf_Attribute& found) {
  return dwarf_attr(&entry, name, &found) != nullptr ? &found : dwarf_attr(&entry, older_name, &found);
}

// dwarf_formudata() would check an offset against a section that it picks itself.
Dwarf_Word offset_in(const Dwarf_Attribute* attribute) {
  if (attribute == nullptr) return 0;
  uint8_t size = 0;
  Dwarf_Die root;
  dwarf_cu_die(attribute->cu, &root, nullptr, nullptr, nullptr, &size, nullptr, nullptr);
  Dwarf_Attribute plain = *attribute;
  if (plain.form == DW_FORM_sec_offset) plain.form = size == 8 ? DW_FORM_data8 : DW_FORM_data4;
  plain.code = DW_AT_byte_size;
  Dwarf_Word offset = 0;
  return dwarf_formudata(&plain, &offset) == 0 ? offset : 0;
}

std::optional<uint64_t> id_of(Dwarf_CU* unit) {
  uint64_t id = 0;
  if (dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr) != 0)
    return std::nullopt;
  return id;
}

std::optional<SplitUnit> join(DwarfSections sections, const DwarfImage& program, Dwarf_Die& skeleton) {
  Dwarf_Attribute attribute;
  const Bytes addresses = program.bytes(kDebugAddr);
  const Dwarf_Word first = offset_in(either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, attribute));
  sections[kDebugAddr] = {addresses.subspan(std::min(first, addresses.size()))};
  sections[kDebugRanges] = {program.bytes(kDebugRanges)};
  std::optional<DwarfImage> image = DwarfImage::open(std::move(sections));
  if (!image) return std::nullopt;

  SplitUnit split{.image = std::move(*image),
                  .ranges_base = offset_in(dwarf_attr(&skeleton, DW_AT_GNU_ranges_base, &attribute))};
  dwarf_formaddr(dwarf_attr(&skeleton, DW_AT_low_pc, &attribute), &split.base_address);
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(split.image.handle(), unit, &unit, nullptr, nullptr, &split.root, nullptr) == 0;) {
    if (id_of(unit) == id_of(skeleton.cu)) return split;
  }
  return std::nullopt;
}

}  // namespace

std::optional<ptrdiff_t> SplitUnit::range_list_of(Dwarf_Die& entry) const {
  Dwarf_Attribute attribute;
  if (dwarf_attr(&entry, DW_AT_ranges, &attribute) == nullptr) return std::nullopt;
  if (attribute.form != DW_FORM_rnglistx) return ranges_base + offset_in(&attribute);
  attribute.form = DW_FORM_udata;
  ByteReader table(image.bytes(kDebugRnglists));
  table.take(kRangeListsHeader + offset_in(&attribute) * sizeof(uint32_t));
  return kRangeListsHeader + table.read<uint32_t>();
}

void SplitDwarf::open_package() {
  if (std::exchange(sought_package_, true)) return;
  std::optional<DebugFile> file = find_first(dwp_paths(path_), open_, [this](const ElfFile& candidate) {
    std::optional<DwarfSections> sections = read_dwarf_sections(candidate, ".dwo");
    Result<SectionContents> index = read_section(candidate, ".debug_cu_index");
    if (sections && index) package_.emplace(std::move(*sections), std::move(*index));
    return package_.has_value();
  });
  if (file) package_file_ = std::move(file->elf);
}

std::optional<SplitUnit> SplitDwarf::find(const DwarfImage& program, Dwarf_Die skeleton) {
  open_package();
  if (const std::optional<uint64_t> id = id_of(skeleton.cu); id && package_) {
    if (std::optional<DwarfSections> part = unit_in_package(package_->sections, package_->index.bytes, *id))
      return join(std::move(*part), program, skeleton);
  }
  Dwarf_Attribute attribute;
  const char* name = dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, attribute));
  if (name == nullptr) return std::nullopt;
  const char* build_folder = dwarf_formstring(dwarf_attr(&skeleton, DW_AT_comp_dir, &attribute));
  std::optional<SplitUnit> split;
  find_first(dwo_paths(path_, name, build_folder), open_, [&](const ElfFile& file) {
    std::optional<DwarfSections> sections = read_dwarf_sections(file, ".dwo");
    if (!sections) return false;
    // A program may have more units than a process may have descriptors.
    for (SectionContents& section : *sections) section.detach();
    split = join(std::move(*sections), program, skeleton);
    return split.has_value();
  });
  return split;
}

}  // namespace wick
