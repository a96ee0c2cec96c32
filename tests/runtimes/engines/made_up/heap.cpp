#include "tests/runtimes/engines/made_up/heap.h"

#include <algorithm>
#include <array>

#include "symbolizer/elf/byte_reader.h"

namespace wick::test {
namespace {

constexpr size_t kPage = 4096;

const Heap* current = nullptr;

}  // namespace

Heap::Heap() { current = this; }
Heap::~Heap() { current = nullptr; }

uint64_t Heap::allocate(size_t size) {
  const size_t offset = used_;
  used_ += size / 32 * 32 + 32;
  bytes_.resize(used_ / kPage * kPage + kPage);
  return kStart + offset;
}

uint64_t Heap::add(std::string_view bytes) {
  const uint64_t address = allocate(bytes.size());
  write(address, bytes);
  return address;
}

void Heap::write(uint64_t address, std::string_view bytes) {
  const size_t offset = address - kStart;
  bytes.copy(&bytes_[offset], bytes.size());
  for (size_t word = offset / 8 * 8; word < offset + bytes.size(); word += 8) written_.push_back(word);
}

void Heap::damage(std::string_view changes) {
  constexpr auto kExtremes =
      std::to_array<uint64_t>({0, 1, UINT64_MAX, INT64_MAX, 1ULL << 63, INT32_MAX, 1ULL << 31, UINT32_MAX,
                               uint64_t{INT32_MAX} << 32, uint64_t{UINT32_MAX} << 32});
  ByteReader reader({reinterpret_cast<const uint8_t*>(changes.data()), changes.size()});
  const auto word_of = [this](uint16_t choice) { return &bytes_[written_[choice % written_.size()]]; };
  while (reader.remaining() >= 5) {
    char* const place = word_of(reader.read<uint16_t>());
    const uint8_t how = reader.byte() % 12;
    const auto value = reader.read<uint16_t>();
    uint64_t word = 0;
    std::memcpy(&word, how == 8 ? word_of(value) : place, sizeof(word));
    if (how == 9) word += static_cast<int16_t>(value);
    if (how == 10) word = kStart + (word_of(value / 2) - bytes_.data()) + value % 2;
    if (how == 11) word = kExtremes[value % kExtremes.size()];
    std::memcpy(place, &word, sizeof(word));
    if (how < 8) place[how] = static_cast<char>(value);
  }
}

bool Heap::read(void* to, size_t size, uint64_t from) const {
  ++reads_;
  const uint64_t offset = from - kStart;
  if (offset >= bytes_.size() || size > bytes_.size() - offset) return false;
  if (from < reclaimed_.second && from + size > reclaimed_.first) {
    if (is_in_sample) return false;
    reclaimed_ = {};
  }
  std::memcpy(to, &bytes_[offset], size);
  return true;
}

}  // namespace wick::test

int wick_read_memory(const wick_process_memory* /*memory*/, void* to, __u32 size, __u64 from) {
  if (wick::test::current != nullptr && wick::test::current->read(to, size, from)) return 1;
  std::memset(to, 0, size);
  return 0;
}
