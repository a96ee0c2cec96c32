#include "symbolizer/elf/byte_reader.h"

#include <dwarf.h>

namespace wick {

uint64_t ByteReader::encoded_number(uint8_t encoding) {
  if (encoding == DW_EH_PE_aligned) take(-address() % sizeof(uint64_t));
  switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_signed:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return read<uint64_t>();
    case DW_EH_PE_udata4:
      return read<uint32_t>();
    case DW_EH_PE_sdata4:
      return read<int32_t>();
    case DW_EH_PE_udata2:
      return read<uint16_t>();
    case DW_EH_PE_sdata2:
      return read<int16_t>();
    case DW_EH_PE_uleb128:
      return uleb();
    case DW_EH_PE_sleb128:
      return sleb();
    default:
      fail();
      return 0;
  }
}

uint64_t ByteReader::encoded_pointer(uint8_t encoding, uint64_t data_base) {
  const uint64_t place = address();
  const uint64_t number = encoded_number(encoding);
  switch (encoding & 0xf0) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_aligned:
      return number;
    case DW_EH_PE_pcrel:
      return place + number;
    case DW_EH_PE_datarel:
      if (data_base != 0) return data_base + number;
      [[fallthrough]];
    default:
      fail();
      return 0;
  }
}

}  // namespace wick
