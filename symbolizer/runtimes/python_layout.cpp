#include "symbolizer/runtimes/python_layout.h"

#include <gelf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "symbolizer/elf/elf_file.h"

namespace wick {
namespace {

struct Exports {
  uint64_t runtime = 0;
  uint64_t version = 0;
  uint64_t evaluator = 0;
};

Exports find_exports(const ElfFile& file) {
  Exports exports;
  GElf_Shdr header{};
  Elf_Scn* section = nullptr;
  while ((section = elf_nextscn(file.handle(), section)) != nullptr) {
    if (gelf_getshdr(section, &header) != nullptr && header.sh_type == SHT_DYNSYM) break;
  }
  Elf_Data* symbols = section != nullptr ? elf_getdata(section, nullptr) : nullptr;
  Elf_Data* names =
      symbols != nullptr ? elf_getdata(elf_getscn(file.handle(), header.sh_link), nullptr) : nullptr;
  if (names == nullptr || names->d_buf == nullptr) return exports;
  const std::string_view text(static_cast<const char*>(names->d_buf), names->d_size);
  GElf_Sym symbol{};
  for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= text.size()) continue;
    std::string_view name = text.substr(symbol.st_name, 32);
    name = name.substr(0, name.find('\0'));
    if (name == "_PyRuntime") exports.runtime = symbol.st_value;
    if (name == "Py_Version") exports.version = symbol.st_value;
    if (name == "_PyEval_EvalFrameDefault") exports.evaluator = symbol.st_value;
  }
  return exports;
}

uint64_t word_at(const ElfFile& file, uint64_t address) {
  const std::span<const uint8_t> bytes = file.bytes_at(ElfAddress{address});
  uint64_t word = 0;
  if (bytes.size() >= sizeof(word)) std::memcpy(&word, bytes.data(), sizeof(word));
  return word;
}

// A number for each field: up to 3.12 its offset, and from 3.13 the word of _Py_DebugOffsets that holds it.
struct Fields {
  uint16_t interpreters, interpreter_next, interpreter_threads;
  uint16_t thread_next, thread_id, thread_frame;
  uint16_t frame_previous, frame_code, frame_instruction, frame_owner;
  uint16_t first_line, file, name, qualified_name, lines, instructions;
  uint16_t ascii_header;
};

constexpr uint64_t kFirstMinor = 11;
constexpr uint64_t kFirstWithDebugOffsets = 13;
constexpr std::array<Fields, 4> kFields = {{
    {40, 0, 16, 8, 160, 56, 48, 32, 56, 68, 72, 112, 120, 128, 136, 184, 48},
    {40, 0, 72, 8, 144, 56, 8, 0, 56, 70, 68, 112, 120, 128, 136, 192, 40},
    {5, 8, 9, 21, 25, 23, 29, 30, 31, 33, 39, 35, 36, 37, 38, 43, 70},
    {5, 8, 9, 24, 28, 26, 32, 33, 34, 36, 44, 40, 41, 42, 43, 48, 80},
}};

}  // namespace

std::optional<wick_python_layout> find_python_layout(const ElfFile& file) {
  const Exports exports = find_exports(file);
  if (exports.runtime == 0 || exports.version == 0 || exports.evaluator == 0) return std::nullopt;
  const uint64_t version = word_at(file, exports.version);
  const uint64_t minor = version >> 16 & 0xff;
  if (version >> 24 != 3 || minor - kFirstMinor >= kFields.size()) return std::nullopt;
  const bool has_debug_offsets = minor >= kFirstWithDebugOffsets;
  const auto debug_word = [&](uint64_t number) { return word_at(file, exports.runtime + 8 * number); };
  constexpr uint64_t kCookie = 0x7970677562656478;  // "xdebugpy"
  const bool is_free_threaded = debug_word(2) != 0;
  if (has_debug_offsets && (debug_word(0) != kCookie || is_free_threaded)) return std::nullopt;
  const auto code = std::ranges::find_if(file.segments(), [&](const Segment& segment) {
    return segment.executable && exports.evaluator - raw(segment.address) < segment.size;
  });
  if (code == file.segments().end()) return std::nullopt;

  bool all_fit = true;
  const auto offset = [&](uint16_t field, uint64_t limit) {
    const uint64_t value = has_debug_offsets ? debug_word(field) : field;
    all_fit &= value < limit;
    return static_cast<__u16>(value);
  };
  const auto small = [&](uint16_t field, uint64_t limit) { return static_cast<__u8>(offset(field, limit)); };
  const Fields& fields = kFields[minor - kFirstMinor];
  const uint64_t base = raw(code->address) - raw(code->offset);
  const wick_python_layout layout{
      .interpreters = static_cast<__s64>(exports.runtime + offset(fields.interpreters, UINT16_MAX) - base),
      .evaluator = static_cast<__u32>(exports.evaluator - base),
      .interpreter_next = offset(fields.interpreter_next, UINT16_MAX),
      .interpreter_threads = offset(fields.interpreter_threads, UINT16_MAX),
      .code_instructions = offset(fields.instructions, UINT16_MAX),
      .minor_version = static_cast<__u8>(minor),
      .thread_next = small(fields.thread_next, UINT8_MAX),
      .thread_id = small(fields.thread_id, UINT8_MAX),
      .thread_frame = small(fields.thread_frame, UINT8_MAX),
      .frame_previous = small(fields.frame_previous, WICK_PYTHON_FRAME_SIZE),
      .frame_code = small(fields.frame_code, WICK_PYTHON_FRAME_SIZE),
      .frame_instruction = small(fields.frame_instruction, WICK_PYTHON_FRAME_SIZE),
      .frame_owner = small(fields.frame_owner, WICK_PYTHON_FRAME_SIZE),
      .code_first_line = small(fields.first_line, WICK_PYTHON_CODE_SIZE),
      .code_file = small(fields.file, WICK_PYTHON_CODE_SIZE),
      .code_name = small(fields.name, WICK_PYTHON_CODE_SIZE),
      .code_qualified_name = small(fields.qualified_name, WICK_PYTHON_CODE_SIZE),
      .code_lines = small(fields.lines, WICK_PYTHON_CODE_SIZE),
      .ascii_header = small(fields.ascii_header, UINT8_MAX),
  };
  return all_fit ? std::optional(layout) : std::nullopt;
}

}  // namespace wick
