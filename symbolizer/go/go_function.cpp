#include "symbolizer/go/go_function.h"

#include <algorithm>
#include <ranges>

namespace wick {
namespace {

constexpr size_t kMaxTextBytes = 4096;
// Of one function's table. A function of 100,000 lines needs a third of it.
constexpr size_t kMaxValueBytes = 1 << 20;

// The 32-bit fields of the runtime's _func. After the last come the positions of more tables of values, and
// then those of the function's data.
enum Field : uint8_t {
  kName = 1,
  kFrameSizes = 4,
  kFiles = 5,
  kLines = 6,
  kTableCount = 7,
  kUnit = 8,
  kStartLine = 9,
};
constexpr uint32_t kInlinedCallTable = 2;
constexpr uint32_t kInlinedCallData = 3;

Bytes from(Bytes bytes, uint64_t position, size_t most) {
  if (position > bytes.size()) return {};
  return bytes.subspan(position, std::min(bytes.size() - position, most));
}

uint32_t number_at(Bytes bytes, uint64_t position) {
  return ByteReader(from(bytes, position, sizeof(uint32_t))).read<uint32_t>();
}

// Empty unless a string starts there.
std::string_view text_at(Bytes strings, uint64_t position) {
  const Bytes bytes = from(strings, position, kMaxTextBytes);
  if (bytes.empty() || (position > 0 && strings[position - 1] != 0)) return {};
  const std::string_view text = as_text(bytes);
  return text.substr(0, text.find('\0'));
}

// The list has two numbers for each function, its entry and the position of its fields, and then an end.
uint32_t entry_of(const GoModule& module, uint64_t number) { return number_at(module.functions, number * 8); }

}  // namespace

GoValues::GoValues(const GoModule& module, uint32_t position)
    : reader_(position == 0 ? Bytes() : from(module.value_tables, position, kMaxValueBytes)),
      instruction_size_(module.instruction_size) {}

bool GoValues::next() {
  const bool is_first = reader_.position() == 0;
  const auto change = static_cast<uint32_t>(reader_.uleb());
  if (change == 0 && !is_first) reader_.fail();
  value_ += (change >> 1) ^ -(change & 1);
  begin_ = end_;
  end_ += uint64_t{static_cast<uint32_t>(reader_.uleb())} * instruction_size_;
  return !reader_.failed();
}

int32_t GoValues::value_at(uint64_t offset) {
  while (end_ <= offset) {
    if (!next()) return -1;
  }
  return value();
}

GoFunction::GoFunction(const GoModule& module, uint32_t number)
    : module_(&module),
      entry_(entry_of(module, number)),
      padded_size_(std::max(entry_of(module, uint64_t{number} + 1), entry_) - entry_),
      position_(number_at(module.functions, uint64_t{number} * 8 + 4)) {}

std::optional<GoFunction> GoFunction::at(const GoModule& module, ElfAddress address) {
  const uint64_t offset = raw(address) - module.text;
  const auto numbers = std::views::iota(0U, module.function_count);
  const auto has_begun = [&](uint32_t number) { return entry_of(module, number) <= offset; };
  const uint32_t low = std::ranges::partition_point(numbers, has_begun) - numbers.begin();
  if (low == 0 || offset >= entry_of(module, low)) return std::nullopt;
  return GoFunction(module, low - 1);
}

uint32_t GoFunction::field(uint64_t number) const {
  return number_at(module_->functions, position_ + number * sizeof(uint32_t));
}

// Its bytes are the function's kind, its flags, padding, and the count of its data.
uint32_t GoFunction::last_field() const { return module_->has_start_lines ? kStartLine + 1 : kUnit + 1; }

uint32_t GoFunction::size() const {
  uint64_t end = 0;
  for (GoValues sizes = frame_sizes(); sizes.next();) end = sizes.end();
  return static_cast<uint32_t>(std::min<uint64_t>(end, padded_size_));
}

std::string_view GoFunction::name() const { return text_at(module_->names, field(kName)); }
uint32_t GoFunction::start_line() const { return module_->has_start_lines ? field(kStartLine) : 0; }
GoValues GoFunction::frame_sizes() const { return {*module_, field(kFrameSizes)}; }
int32_t GoFunction::line_at(uint64_t offset) const {
  return GoValues(*module_, field(kLines)).value_at(offset);
}

std::string_view GoFunction::file_at(uint64_t offset) const {
  const int32_t number = GoValues(*module_, field(kFiles)).value_at(offset);
  const uint64_t position = (uint64_t{field(kUnit)} + number) * sizeof(uint32_t);
  if (number < 0 || position >= module_->unit_files.size()) return {};
  return text_at(module_->file_names, number_at(module_->unit_files, position));
}

std::optional<GoInlinedCall> GoFunction::inlined_call_at(uint64_t offset) const {
  const uint64_t first_table = last_field() + 1;
  const uint32_t tables = field(kTableCount);
  if (tables <= kInlinedCallTable || field(last_field()) >> 24 <= kInlinedCallData) return std::nullopt;
  const int32_t number = GoValues(*module_, field(first_table + kInlinedCallTable)).value_at(offset);
  if (number < 0) return std::nullopt;

  // Before Go 1.20: kind, file, line, name and call. Since then: kind, name, call and start line.
  const bool is_new = module_->has_start_lines;
  const size_t size = is_new ? 16 : 20;
  const Bytes entry =
      from(module_->function_data, field(first_table + tables + kInlinedCallData) + number * size, size);
  if (entry.size() < size) return std::nullopt;
  const GoInlinedCall call{.name = text_at(module_->names, number_at(entry, is_new ? 4 : 12)),
                           .start_line = is_new ? number_at(entry, 12) : 0,
                           .call_offset = number_at(entry, is_new ? 8 : 16)};
  if (call.name.empty() || call.call_offset >= padded_size_) return std::nullopt;
  return call;
}

}  // namespace wick
