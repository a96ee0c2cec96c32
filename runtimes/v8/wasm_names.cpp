#include "runtimes/v8/wasm_names.h"

#include <algorithm>
#include <array>

namespace wick {
namespace {

constexpr uint64_t kMostBytesRead = 32 << 20;

// Bytes that cannot be read end the module.
class ModuleReader {
 public:
  ModuleReader(const wick_process_memory& memory, uint64_t start, uint64_t size)
      : memory_(memory), next_(start), end_(start + size) {}

  [[nodiscard]] bool at_end() const { return next_ >= end_; }
  [[nodiscard]] uint64_t position() const { return next_; }
  void seek(uint64_t position) { next_ = position; }

  uint8_t byte() {
    if (at_end()) return 0;
    if (next_ - held_ >= held_size_) {
      held_ = next_;
      held_size_ = std::min<uint64_t>(bytes_.size(), end_ - next_);
      read_ += bytes_.size();
      if (wick_read_memory(&memory_, bytes_.data(), held_size_, held_) == 0 || read_ > kMostBytesRead)
        end_ = 0;
    }
    return bytes_[next_++ - held_];
  }

  uint32_t number() {
    uint32_t value = 0;
    for (int shift = 0; shift < 32; shift += 7) {
      const uint32_t part = byte();
      value |= (part & 0x7f) << shift;
      if (part < 0x80) break;
    }
    return value;
  }

  // Sections, and the parts of the name section, are a byte, a size and their contents. Moves into the next
  // one with this byte, and returns where that ends, or 0.
  uint64_t enter(uint8_t id) {
    while (!at_end()) {
      const uint8_t found = byte();
      const uint64_t size = number();
      if (found == id) return next_ + size;
      next_ += size;
    }
    return 0;
  }

 private:
  const wick_process_memory& memory_;
  uint64_t next_;
  uint64_t end_;
  uint64_t held_ = 0;
  uint64_t held_size_ = 0;
  uint64_t read_ = 0;
  std::array<uint8_t, 16384> bytes_;
};

bool enter_function_names(ModuleReader& reader) {
  constexpr uint8_t kCustom = 0;
  constexpr uint8_t kFunctionNames = 1;
  constexpr std::string_view kTitle = "\4name";
  while (const uint64_t end = reader.enter(kCustom)) {
    if (std::ranges::all_of(kTitle, [&](uint8_t wanted) { return reader.byte() == wanted; }))
      return reader.enter(kFunctionNames) != 0;
    reader.seek(end);
  }
  return false;
}

}  // namespace

size_t read_wasm_name(const wick_process_memory& memory, uint64_t module, uint64_t size, uint32_t function,
                      std::span<char> name) {
  constexpr uint64_t kHeader = 8;
  ModuleReader reader(memory, module, size);
  reader.seek(module + kHeader);
  if (!enter_function_names(reader)) return 0;
  for (uint32_t left = reader.number(); left > 0 && !reader.at_end(); --left) {
    const uint32_t number = reader.number();
    const size_t length = reader.number();
    if (number == function) {
      name = name.first(std::min(length, name.size()));
      for (char& letter : name) letter = static_cast<char>(reader.byte());
      return name.size();
    }
    reader.seek(reader.position() + length);
  }
  return 0;
}

}  // namespace wick
