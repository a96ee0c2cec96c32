#include "runtimes/detection.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "runtimes/exports.h"
#include "symbolizer/unwind/elf_layout.h"

wick_interpreter_facts* wick_facts_of(wick_detection* d) { return &d->facts; }

__u64 wick_find_export(wick_detection* d, const char* name) {
  const uint64_t address = wick::find_export(d->file, name).address;
  return address != 0 ? address - d->base : 0;
}

__u64 wick_find_evaluator(wick_detection* d, const char* name) {
  const wick::FoundSymbol symbol = wick::find_export(d->file, name);
  const std::optional<uint64_t> base =
      symbol.address != 0 ? wick::base_of_code(d->file, symbol.address) : std::nullopt;
  if (!base) return 0;
  d->base = *base;
  d->facts.evaluator.size[0] = symbol.size;
  return d->facts.landmark = d->facts.evaluator.start[0] = symbol.address - *base;
}

__u64 wick_end_of_data(wick_detection* d) {
  const wick::Segment& last = d->file.segments().back();
  return raw(last.address) + last.size - d->base;
}

__u64 wick_file_word(wick_detection* d, __u64 address) {
  return wick::number_at<uint64_t>(d->file, d->base + address);
}

namespace wick {
namespace {

// Whether some four bytes of `code` are the distance of a jump into `part`.
bool may_jump_into(Bytes code, ElfAddress address, const Fde& part) {
  for (size_t end = sizeof(int32_t); end <= code.size(); ++end) {
    const auto distance = ByteReader(code.subspan(end - sizeof(int32_t))).read<int32_t>();
    if (raw(address) + end + distance - raw(part.start) < part.size) return true;
  }
  return false;
}

// A stripped file has no symbol for the part of a function that GCC has moved away. But its unwind record
// follows the function's, and unlike that of any other function it begins with a frame that is set up.
void find_rare_part(wick_detection& d) {
  wick_evaluator& evaluator = d.facts.evaluator;
  const ElfAddress start{d.base + evaluator.start[0]};
  const EhFrame eh_frame = find_eh_frame(d.file);
  const Result<FrameRecords> records = read_frame_records(eh_frame);
  if (!records) return;
  const auto own = std::ranges::find(records->fdes, start, &Fde::start);
  if (records->fdes.end() - own < 2) return;
  const Fde& next = own[1];
  const uint8_t first = next.instructions_size > 0 ? eh_frame.bytes[next.instructions_position] : 0;
  constexpr uint8_t kFirstRule = 5;  // Lower codes do nothing or advance, as do those with the top bits 01.
  const Bytes code = d.file.bytes_at(start);
  if (first < kFirstRule || first >> 6 == 1 ||
      !may_jump_into(code.first(std::min<size_t>(code.size(), own->size)), start, next))
    return;
  evaluator.start[1] = raw(next.start) - d.base;
  evaluator.size[1] = next.size;
}

}  // namespace

std::optional<wick_runtime_facts> detect_interpreter(const ElfFile& file,
                                                     wick_verdict (*detect)(wick_detection*)) {
  wick_detection d{file};
  if (detect(&d) != WICK_OWN_FILE) return std::nullopt;
  if ((d.facts.evaluator.flags & WICK_GROUP_FOR_EACH_CALL) != 0) find_rare_part(d);
  static_assert(offsetof(wick_runtime_facts, own) == offsetof(wick_interpreter_facts, own));
  wick_runtime_facts facts{};
  std::memcpy(&facts, &d.facts, sizeof(d.facts));
  return facts;
}

std::string version_text(uint32_t version) {
  return fmt::format("{}.{}", version >> 8 & 0xff, version & 0xff);
}

}  // namespace wick
