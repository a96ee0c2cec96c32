#include "runtimes/python/worker/detect.h"

#include <gelf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "bpf/runtimes/python/versions.h"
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

}  // namespace

std::optional<wick_runtime_facts> detect_python(const ElfFile& file) {
  const Exports exports = find_exports(file);
  if (exports.runtime == 0 || exports.version == 0 || exports.evaluator == 0) return std::nullopt;
  std::array<__u64, WICK_PYTHON_RUNTIME_WORDS> runtime{};
  for (size_t i = 0; i < runtime.size(); ++i) runtime[i] = word_at(file, exports.runtime + i * sizeof(__u64));
  wick_python_layout layout{};
  if (!wick_make_python_layout(&layout, wick_minor_version(word_at(file, exports.version)), runtime.data()))
    return std::nullopt;
  const auto code = std::ranges::find_if(file.segments(), [&](const Segment& segment) {
    return segment.executable && exports.evaluator - raw(segment.address) < segment.size;
  });
  if (code == file.segments().end()) return std::nullopt;
  const uint64_t base = raw(code->address) - raw(code->offset);
  layout.interpreters = static_cast<__s64>(exports.runtime + layout.interpreters - base);
  wick_runtime_facts facts{.landmark = static_cast<__u32>(exports.evaluator - base)};
  static_assert(sizeof(layout) <= sizeof(facts.own));
  std::memcpy(facts.own, &layout, sizeof(layout));
  return facts;
}

}  // namespace wick
