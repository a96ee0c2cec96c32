// V8 keeps its modules, and each module its code, in containers of libstdc++. Their places differ with each
// version and machine, so they are searched for. A piece of code points back to its module and holds the pc,
// which nothing else does.
#include "runtimes/v8/wasm.h"

#include <array>
#include <cstring>
#include <optional>

#include "base/text.h"
#include "runtimes/v8/wasm_names.h"

namespace wick {
namespace {

constexpr size_t kSearchedWords = 128;
constexpr int kMostLevels = 48;
constexpr uint64_t kMostNewCodes = 4096;
constexpr int kMostReads = 40'000;  // Containers may claim to be of any size, and lead to one another.

struct Function {
  uint32_t number = 0;
  uint32_t name_size = 0;
  std::array<char, 248> name{};
};

struct FoundCode {
  uint64_t module = 0;
  uint64_t instructions = 0;
  int32_t number = 0;  // Less than 0 for a stub.
};

using Words = std::array<uint64_t, kSearchedWords>;

class Search {
 public:
  Search(const wick_process_memory& memory, uint64_t state, uint64_t offsets)
      : memory_(memory),
        state_(wick_word_at(&memory, state)),
        size_(offsets >> 8 & 0xff),
        number_(offsets & 0xff) {}

  // A module's entry has the start of its code, the end, and the module.
  [[nodiscard]] std::optional<FoundCode> code_at(uint64_t pc) const {
    const Words state = words_at(state_);
    for (size_t i = 0; i < state.size(); ++i) {
      const uint64_t entry = is_map(state_ + 8 * i, state[i]) ? last_entry_up_to(state[i], pc) : 0;
      if (entry == 0 || pc >= word(entry + 8)) continue;
      if (const std::optional<FoundCode> code = code_in(word(entry + 16), pc)) return code;
    }
    return std::nullopt;
  }

  // The module has a shared pointer to the start and size of its bytes.
  [[nodiscard]] Function function_of(const FoundCode& code) const {
    constexpr uint64_t kMagic = 0x16d736100;
    Function function{.number = static_cast<uint32_t>(code.number)};
    for (const uint64_t vector : words_at(code.module)) {
      if (!is_pointer(vector) || word(word(vector)) != kMagic) continue;
      function.name_size =
          read_wasm_name(memory_, word(vector), word(vector + 8), function.number, function.name);
      break;
    }
    return function;
  }

 private:
  static bool is_pointer(uint64_t word) { return word % 8 == 0 && word >> 16 != 0 && word >> 48 == 0; }

  // Leaves zeros if it fails.
  bool read(void* to, size_t size, uint64_t from) const {
    if (reads_++ < kMostReads) return wick_read_memory(&memory_, to, size, from) != 0;
    std::memset(to, 0, size);
    return false;
  }

  [[nodiscard]] uint64_t word(uint64_t address) const {
    uint64_t word = 0;
    read(&word, sizeof(word), address);
    return word;
  }

  [[nodiscard]] Words words_at(uint64_t address) const {
    Words words;
    if (!read(words.data(), sizeof(words), address))
      read(words.data(), std::min(sizeof(words), 4096 - address % 4096), address);
    return words;
  }

  // A map's root has the word before the pointer to it as its parent.
  [[nodiscard]] bool is_map(uint64_t place, uint64_t root) const {
    return is_pointer(root) && word(root + 8) == place - 8;
  }

  // The address of the entry with the highest key that is at most `key`, or 0.
  [[nodiscard]] uint64_t last_entry_up_to(uint64_t node, uint64_t key) const {
    struct {
      uint64_t color, parent, left, right, key;
    } fields{};
    uint64_t best = 0;
    for (int level = 0; level < kMostLevels && read(&fields, sizeof(fields), node); ++level) {
      if (fields.key <= key) best = node + 32;
      node = fields.key <= key ? fields.right : fields.left;
    }
    return best;
  }

  [[nodiscard]] std::optional<FoundCode> check(uint64_t code, uint64_t module, uint64_t pc) const {
    std::array<uint8_t, 64> bytes;
    if (!read(bytes.data(), bytes.size(), code)) return std::nullopt;
    const auto at = [&](size_t offset) {
      return ByteReader(std::span(bytes).subspan(std::min(offset, bytes.size())));
    };
    const FoundCode found{at(0).read<uint64_t>(), at(8).read<uint64_t>(), at(number_).read<int32_t>()};
    return found.module == module && pc - found.instructions < at(size_).read<uint32_t>()
               ? std::optional(found)
               : std::nullopt;
  }

  // New code is in a vector, until somebody looks for a pc.
  [[nodiscard]] std::optional<FoundCode> code_in(uint64_t module, uint64_t pc) const {
    const Words words = words_at(module);
    for (size_t i = 0; i + 1 < words.size(); ++i) {
      if (is_map(module + 8 * i, words[i])) {
        if (const auto code = check(word(last_entry_up_to(words[i], pc) + 8), module, pc)) return code;
      } else if (is_pointer(words[i]) && word(word(words[i])) == module) {
        const uint64_t count = (words[i + 1] - words[i]) / 8;
        for (uint64_t last = count; count < kLongestVector && last > 0 && count - last < kMostNewCodes;
             --last) {
          if (const auto code = check(word(words[i] + 8 * (last - 1)), module, pc)) return code;
        }
      }
    }
    return std::nullopt;
  }

  static constexpr uint64_t kLongestVector = 1 << 21;

  const wick_process_memory& memory_;
  uint64_t state_;
  size_t size_;
  size_t number_;
  mutable int reads_ = 0;
};

// An optimised function that calls nothing builds no frame, so the frame pointer is its caller's.
bool has_frame(const FoundCode& code, const wick_process_memory& memory) {
  const auto first = static_cast<uint32_t>(wick_word_at(&memory, code.instructions));
#ifdef __aarch64__
  const bool starts_by_jump = first >> 26 == 0x05 || first >> 26 == 0x25 || first >> 23 == 0xa5;
  return starts_by_jump || (first & 0xffc07fff) == 0xa9807bfd;
#else
  const auto byte = static_cast<uint8_t>(first);
  return byte == 0x55 || byte == 0x41 || byte == 0xe8 || byte == 0xe9;
#endif
}

}  // namespace

size_t read_wasm_functions(Description description, const wick_process_memory& memory,
                           std::span<uint8_t> room) {
  const uint64_t state = description.number();
  const uint64_t pc = description.number();
  const uint64_t caller = description.number();
  const Search search(memory, state, description.number());
  size_t size = 0;
  for (const uint64_t address : {pc, caller}) {
    const std::optional<FoundCode> code = address != 0 ? search.code_at(address) : std::nullopt;
    if (!code || size + sizeof(Function) > room.size()) break;
    const Function function = code->number >= 0 ? search.function_of(*code) : Function{.number = UINT32_MAX};
    std::memcpy(&room[size], &function, sizeof(function));
    size += sizeof(function);
    if (code->number >= 0 && has_frame(*code, memory)) break;
  }
  return size;
}

std::vector<SourceFrame> name_wasm_frame(Bytes functions) {
  std::vector<SourceFrame> frames;
  for (ByteReader reader(functions); reader.remaining() >= sizeof(Function);) {
    const auto function = reader.read<Function>();
    std::string name =
        printable({function.name.data(), std::min<size_t>(function.name_size, function.name.size())});
    if (name.empty())
      name = function.number == UINT32_MAX ? "[wasm stub]"
                                           : "wasm-function[" + std::to_string(function.number) + "]";
    frames.push_back({.function = name, .system_name = name});
  }
  if (frames.empty()) frames.push_back({.function = "[wasm]", .system_name = "[wasm]"});
  return frames;
}

}  // namespace wick
