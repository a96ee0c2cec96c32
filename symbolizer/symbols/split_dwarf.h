// Split DWARF. The program keeps a skeleton of each unit, with its lines and addresses. The functions and
// inlined calls are in a .dwo file for each unit, or in one package, PROGRAM.dwp. A unit counts only if it
// has the skeleton's id.
#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string>

#include "symbolizer/locate/debug_file.h"
#include "symbolizer/symbols/dwarf_image.h"

namespace wick {

struct SplitUnit {
  DwarfImage image;
  Dwarf_Die root{};
  // libdw does not know the skeleton, so it has neither of these for the unit's lists of ranges.
  Dwarf_Addr base_address = 0;
  Dwarf_Word ranges_base = 0;

  // Where to have dwarf_ranges() go on from, in place of 0. Nothing if `entry` has no list.
  [[nodiscard]] std::optional<ptrdiff_t> range_list_of(Dwarf_Die& entry) const;
};

class SplitDwarf {
 public:
  // `path` is where the process sees the program.
  SplitDwarf(std::string path, OpenDebugPath open) : path_(std::move(path)), open_(std::move(open)) {}

  // `skeleton` is a unit's root in `program`. That and this must outlive the result.
  std::optional<SplitUnit> find(const DwarfImage& program, Dwarf_Die skeleton);

  [[nodiscard]] const ElfFile* package() const { return package_file_ ? &*package_file_ : nullptr; }

 private:
  struct Package {
    DwarfSections sections;
    SectionContents index;
  };

  void open_package();

  std::string path_;
  OpenDebugPath open_;
  bool sought_package_ = false;
  std::optional<ElfFile> package_file_;
  std::optional<Package> package_;
};

}  // namespace wick
