#include "symbolizer/unwind/eh_frame.h"

#include <dwarf.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>

#include "symbolizer/unwind/unwind_limits.h"

namespace wick {
namespace {

// What every record opens with.
struct RecordHead {
  ByteReader body;
  uint64_t length = 0;
  std::optional<uint64_t> cie_address;  // Nothing in a CIE.
};

// .eh_frame counts back to the CIE. .debug_frame, which has address 0, gives its offset, in as many bits as
// the length has.
RecordHead read_head(ByteReader& reader, bool is_debug_frame) {
  uint64_t length = reader.read<uint32_t>();
  const bool is_long = length == UINT32_MAX;
  if (is_long) length = reader.read<uint64_t>();
  const uint64_t address = reader.address();
  RecordHead head{ByteReader(reader.take(length), address), length};
  const bool is_wide = is_long && is_debug_frame;
  const uint64_t id = is_wide ? head.body.read<uint64_t>() : head.body.read<uint32_t>();
  if (!is_debug_frame && id != 0) head.cie_address = address - id;
  if (is_debug_frame && id != (is_wide ? UINT64_MAX : UINT32_MAX)) head.cie_address = id;
  return head;
}

// The same encoding, with the size of an address spelled out if that is not 8.
uint8_t sized(uint8_t encoding, const EhFrame& eh_frame) {
  return eh_frame.is_32_bit && (encoding & 0x0f) == DW_EH_PE_absptr ? encoding | DW_EH_PE_udata4 : encoding;
}

// `letters` follow the 'z' of the augmentation string, and each says what comes next in `data`.
bool read_augmentation(std::string_view letters, ByteReader data, const EhFrame& eh_frame, Cie& cie) {
  for (const char letter : letters) {
    if (letter == 'R') {
      cie.pointer_encoding = sized(data.byte(), eh_frame);
    } else if (letter == 'S') {
      cie.signal_frame = true;
    } else if (letter == 'L') {
      data.byte();
    } else if (letter == 'P') {
      data.encoded_number(sized(data.byte(), eh_frame));
    } else {
      // An unknown letter hides where the data of later ones is.
      return letters.find('R', letters.find(letter)) == std::string_view::npos;
    }
  }
  return !data.failed();
}

std::optional<Cie> read_cie(ByteReader record, const EhFrame& eh_frame) {
  auto [body, length, cie_address] = read_head(record, eh_frame.is_debug_frame);
  if (length > unwind_limits::kCieBytes || cie_address) return std::nullopt;

  const uint8_t version = body.byte();
  if (version != 1 && version != 3 && version != 4) return std::nullopt;
  std::string augmentation;
  while (const uint8_t letter = body.byte()) augmentation += static_cast<char>(letter);
  if (version == 4) body.take(2);  // The sizes of an address and of a segment selector.

  Cie cie{.pointer_encoding = sized(DW_EH_PE_absptr, eh_frame)};
  cie.code_alignment = body.uleb();
  cie.data_alignment = body.sleb();
  cie.return_address_column = version == 1 ? body.byte() : body.uleb();
  if (augmentation == "S") {  // .debug_frame has no 'z'.
    cie.signal_frame = true;
  } else if (!augmentation.empty()) {
    if (augmentation[0] != 'z') return std::nullopt;
    cie.has_augmentation_data = true;
    const uint64_t size = body.uleb();
    const uint64_t data_address = body.address();
    const ByteReader data(body.take(size), data_address);
    if (!read_augmentation(std::string_view(augmentation).substr(1), data, eh_frame, cie))
      return std::nullopt;
  }
  cie.instructions = body.take(body.remaining());
  if (body.failed()) return std::nullopt;
  return cie;
}

class RecordScan {
 public:
  explicit RecordScan(const EhFrame& eh_frame)
      : bytes_(eh_frame.bytes.first(std::min(eh_frame.bytes.size(), unwind_limits::kEhFrameBytes))),
        address_(raw(eh_frame.address)),
        eh_frame_(eh_frame) {}

  // Reads the records between two positions, up to a terminator or a length that does not fit.
  void scan(size_t begin, size_t end) {
    end = std::min(end, bytes_.size());
    if (begin >= end) return;
    ByteReader reader(bytes_.subspan(begin, end - begin), address_ + begin);
    while (!too_many_fdes()) {
      const RecordHead head = read_head(reader, eh_frame_.is_debug_frame);
      if (head.length == 0 || reader.failed()) return;
      if (head.cie_address) read_fde(head.body, *head.cie_address - address_);
    }
  }

  [[nodiscard]] bool too_many_fdes() const { return records_.fdes.size() > unwind_limits::kFdes; }
  FrameRecords take() { return std::move(records_); }

 private:
  void read_fde(ByteReader body, uint64_t cie_position) {
    const std::optional<uint32_t> index = cie_position < bytes_.size() ? cie_at(cie_position) : std::nullopt;
    if (!index) return;

    const Cie& cie = records_.cies[*index];
    const uint64_t start = body.encoded_pointer(cie.pointer_encoding);
    const uint64_t size = body.encoded_number(cie.pointer_encoding);
    if (cie.has_augmentation_data) body.take(body.uleb());
    if (body.failed() || size == 0 || size > UINT32_MAX) return;
    records_.fdes.push_back({ElfAddress{start}, static_cast<uint32_t>(size), *index,
                             static_cast<uint32_t>(body.address() - address_),
                             static_cast<uint32_t>(body.remaining())});
  }

  std::optional<uint32_t> cie_at(size_t position) {
    if (const auto known = cies_.find(position); known != cies_.end()) return known->second;
    if (cies_.size() == unwind_limits::kCies) return std::nullopt;
    std::optional<uint32_t>& index = cies_[position];
    if (const std::optional<Cie> cie =
            read_cie(ByteReader(bytes_.subspan(position), address_ + position), eh_frame_)) {
      index = records_.cies.size();
      records_.cies.push_back(*cie);
    }
    return index;
  }

  Bytes bytes_;
  uint64_t address_;
  const EhFrame& eh_frame_;
  std::map<size_t, std::optional<uint32_t>> cies_;  // By position. Nothing: the CIE is damaged.
  FrameRecords records_;
};

}  // namespace

Result<FrameRecords> read_frame_records(const EhFrame& eh_frame) {
  RecordScan scan(eh_frame);
  size_t begin = 0;
  for (const uint32_t next : eh_frame.known_fdes) {
    scan.scan(begin, next);
    begin = next;
  }
  scan.scan(begin, eh_frame.bytes.size());
  if (scan.too_many_fdes()) return fail(fmt::format(".eh_frame has more than {} FDEs", unwind_limits::kFdes));
  return scan.take();
}

std::optional<EhFrameHeader> read_eh_frame_header(Bytes bytes, ElfAddress address) {
  ByteReader reader(bytes, raw(address));
  const uint8_t version = reader.byte();
  const uint8_t pointer_encoding = reader.byte();
  const uint8_t count_encoding = reader.byte();
  const uint8_t table_encoding = reader.byte();
  EhFrameHeader header{ElfAddress{reader.encoded_pointer(pointer_encoding, raw(address))}};
  if (reader.failed() || version != 1) return std::nullopt;

  // Where the table is omitted, its encoding is one that the reader rejects.
  const uint64_t count = std::min(reader.encoded_number(count_encoding), unwind_limits::kFdes);
  for (uint64_t i = 0; i < count; ++i) {
    reader.encoded_number(table_encoding);  // The start of the code, which the FDE repeats.
    const uint64_t position = reader.encoded_pointer(table_encoding, raw(address)) - raw(header.eh_frame);
    if (reader.failed()) break;
    if (position < unwind_limits::kEhFrameBytes) header.known_fdes.push_back(static_cast<uint32_t>(position));
  }
  std::ranges::sort(header.known_fdes);
  return header;
}

}  // namespace wick
