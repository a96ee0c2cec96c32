// A .dwp file: the sections of many .dwo files end to end, and an index of each unit's share.
#pragma once

#include <cstdint>
#include <optional>

#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/symbols/dwarf_image.h"

namespace wick {

// What the .dwo file of the unit with that id held, pointing into `package`. `index` is .debug_cu_index.
std::optional<DwarfSections> unit_in_package(const DwarfSections& package, Bytes index, uint64_t id);

}  // namespace wick
