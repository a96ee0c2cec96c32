#include "symbolizer/symbols/dwarf_package.h"

namespace wick {
namespace {

constexpr uint32_t kMaxColumns = 16;
// The hash table is at most two thirds full, so a real search ends long before.
constexpr int kMaxProbes = 256;

template <typename T>
T element(Bytes table, uint64_t number) {
  ByteReader reader(table);
  reader.take(number * sizeof(T));
  return reader.read<T>();
}

// Version 2 is GNU's, for DWARF 4.
std::optional<DwarfSection> section_of(uint32_t column_id, uint32_t version) {
  if (column_id == 1) return kDebugInfo;
  if (column_id == 3) return kDebugAbbrev;
  if (column_id == 6) return kDebugStrOffsets;
  if (column_id == 8 && version == 5) return kDebugRnglists;
  return std::nullopt;
}

// From 1 on. 0 if the unit is not there.
uint32_t row_of(uint64_t id, Bytes ids, Bytes rows) {
  const uint64_t mask = rows.size() / sizeof(uint32_t) - 1;
  uint64_t slot = id;
  for (int i = 0; i < kMaxProbes; ++i, slot += id >> 32 | 1) {
    const auto row = element<uint32_t>(rows, slot & mask);
    if (row == 0 || element<uint64_t>(ids, slot & mask) == id) return row;
  }
  return 0;
}

}  // namespace

std::optional<DwarfSections> unit_in_package(const DwarfSections& package, Bytes index, uint64_t id) {
  ByteReader reader(index);
  const auto version = reader.read<uint32_t>();
  const uint64_t columns = reader.read<uint32_t>();
  const uint64_t units = reader.read<uint32_t>();
  const uint64_t slots = reader.read<uint32_t>();
  if ((version != 2 && version != 5) || columns > kMaxColumns) return std::nullopt;
  const Bytes ids = reader.take(slots * sizeof(uint64_t));
  const Bytes rows = reader.take(slots * sizeof(uint32_t));
  // The first row of offsets says which section each column is for.
  const Bytes offsets = reader.take((units + 1) * columns * sizeof(uint32_t));
  const Bytes sizes = reader.take(units * columns * sizeof(uint32_t));
  const uint64_t row = reader.failed() ? 0 : row_of(id, ids, rows);
  if (row == 0 || row > units) return std::nullopt;

  DwarfSections sections;
  sections[kDebugStr] = {package[kDebugStr].bytes};
  for (uint64_t column = 0; column < columns; ++column) {
    const std::optional<DwarfSection> section = section_of(element<uint32_t>(offsets, column), version);
    if (!section) continue;
    ByteReader whole(package[*section].bytes);
    whole.take(element<uint32_t>(offsets, row * columns + column));
    sections[*section] = {whole.take(element<uint32_t>(sizes, (row - 1) * columns + column))};
  }
  return sections;
}

}  // namespace wick
