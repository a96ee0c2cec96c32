#include "runtimes/v8/worker/detect.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "runtimes/exports.h"
#include "runtimes/v8/worker/versions.h"
#include "symbolizer/unwind/elf_layout.h"

namespace wick {
namespace {

enum Symbol : uint8_t {
  kMajor,
  kMinor,
  kPointerSize,
  kShared,
  kScript,
  kScope,
  kBytecodes,
  kStream,
  kCode,
  kWasmFrame,
  kWasmToJsFrame,
  kBytecodeSizes,
  kWasmState,
};

constexpr auto kSymbolNames = std::to_array<std::string_view>({
    "_ZN2v88internal7Version6major_E",
    "_ZN2v88internal7Version6minor_E",
    "v8dbg_TaggedSize",
    "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE",
    "v8dbg_type_Script__SCRIPT_TYPE",
    "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE",
    "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE",
    "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE",
    "v8dbg_type_Code__CODE_TYPE",
    "v8dbg_frametype_WasmFrame",
    "v8dbg_frametype_WasmToJsFrame",
    "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
    "_ZN2v88internal4wasm12_GLOBAL__N_117global_wasm_stateE",
});

// They are by far the longest stretch of code that .eh_frame says nothing of. No symbol is needed for that,
// and its sorted index is read in a moment. Linkers write that with offsets of four bytes.
std::pair<uint64_t, uint64_t> find_builtins(const ElfFile& file) {
  constexpr uint64_t kLeastSize = 256 << 10;
  constexpr size_t kIndexHeader = 12;
  constexpr uint64_t kSizeInRecord = 12;
  const std::optional<Section> text = file.section(".text");
  const std::optional<Section> index = program_header(file, PT_GNU_EH_FRAME);
  if (!text || !index) return {};
  ByteReader rows(index->bytes);
  rows.take(kIndexHeader);
  std::pair<uint64_t, uint64_t> longest;
  const uint64_t end = raw(text->address) + text->bytes.size();
  for (uint64_t previous = raw(text->address), record = 0; previous < end;) {
    const uint64_t start = rows.at_end() ? end : std::min(end, raw(index->address) + rows.read<int32_t>());
    if (start > previous + std::max(kLeastSize, longest.second - longest.first))
      longest = {previous + (record != 0 ? number_at<uint32_t>(file, record + kSizeInRecord) : 0), start};
    record = raw(index->address) + rows.read<int32_t>();
    previous = std::max(previous, start);
  }
  return longest.first + kLeastSize < longest.second ? longest : std::pair<uint64_t, uint64_t>();
}

}  // namespace

std::optional<wick_runtime_facts> detect_v8(const ElfFile& file) {
  const uint64_t landmark = find_export(file, "_ZN2v82V810GetVersionEv").address;
  const std::optional<uint64_t> base = landmark != 0 ? base_of_code(file, landmark) : std::nullopt;
  if (!base) return std::nullopt;
  const std::vector<FoundSymbol> symbols = find_symbols(file, kSymbolNames);
  const auto value = [&](Symbol symbol) { return number_at<uint16_t>(file, symbols[symbol].address); };
  const auto place = [&](Symbol symbol) {
    return symbols[symbol].address != 0 ? symbols[symbol].address - *base : 0;
  };
  wick_runtime_facts facts{.landmark = static_cast<__u32>(landmark - *base)};
  const std::optional<wick_v8_layout> layout =
      layout_of_v8(value(kMajor), value(kMinor), file.machine() == EM_AARCH64);
  const auto [builtins, builtins_end] = layout ? find_builtins(file) : std::pair<uint64_t, uint64_t>();
  if (!layout || value(kPointerSize) != sizeof(uint64_t) || builtins == 0) {
    facts.unknown_version = std::max(1U, uint32_t{value(kMajor)} << 16 | value(kMinor));
    return facts;
  }
  facts.own_code = builtins - *base;
  facts.own_code_end = builtins_end - *base;
  constexpr size_t kOperandWidths = 3;
  const wick_v8 v8{
      .at = *layout,
      .types = {value(kShared), value(kScript), value(kScope), value(kBytecodes),
                value(layout->stream_code != 0 ? kStream : kCode), value(kWasmFrame), value(kWasmToJsFrame)},
      .bytecode_sizes = place(kBytecodeSizes),
      .wasm_state = place(kWasmState),
      .bytecode_count = symbols[kBytecodeSizes].size / kOperandWidths};
  static_assert(sizeof(v8) <= sizeof(facts.own));
  std::memcpy(facts.own, &v8, sizeof(v8));
  return facts;
}

}  // namespace wick
