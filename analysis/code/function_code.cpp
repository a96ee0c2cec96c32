#include "analysis/code/function_code.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/units.h"

namespace wick {
namespace {

// Symbols may lie inside one another, but not many deep.
constexpr size_t most_nested = 16;

// "parse" for gcc's "parse.cold" and clang's "parse.cold.1".
std::string_view without_cold(std::string_view symbol) {
  const size_t suffix = symbol.rfind(".cold");
  if (suffix == std::string_view::npos) return symbol;
  const std::string_view rest = symbol.substr(suffix + std::string_view(".cold").size());
  return rest.find_first_not_of(".0123456789") == std::string_view::npos ? symbol.substr(0, suffix) : symbol;
}

// `ranges` are sorted by start.
std::optional<NumberedRange> range_at(const std::vector<NumberedRange>& ranges, uint64_t address) {
  auto after = std::ranges::upper_bound(ranges, address, {}, &NumberedRange::start);
  for (size_t i = 0; i < most_nested && after != ranges.begin(); ++i) {
    if ((--after)->end > address) return *after;
  }
  return std::nullopt;
}

// What follows such a call is other code, and an edge to it could close a loop that is none. Go's morestack
// does return, but to a jump back to the function's entry.
bool never_returns(const std::string& callee) {
  static const RE2 names(
      R"((abort|_?exit|_*(sig)?longjmp(_chk)?|__(assert|stack_chk|chk|fortify)_fail|_Unwind_Resume|)"
      R"(__cxa_(re)?throw|std::terminate|std::__throw_.*|std::__glibcxx_assert_fail|core::panicking::.*|)"
      R"(runtime\.(morestack|panic|goPanic|gopanic|throw).*)(@plt)?)");
  return RE2::FullMatch(callee, names);
}

}  // namespace

FunctionCode::FunctionCode(Binary& binary, const Disassembler& disassembler)
    : binary_(binary), disassembler_(disassembler) {
  const SymbolTable& symbols = binary.symbols();
  for (const NumberedRange& range : symbols.ranges()) {
    const std::string_view name = symbols.name(range.number);
    if (without_cold(name) != name) split_[without_cold(name)].cold.push_back(range);
  }
  for (const NumberedRange& range : symbols.ranges()) {
    if (const auto split = split_.find(symbols.name(range.number)); split != split_.end())
      split->second.hot.push_back(range);
  }
}

// Among namesakes, a cold piece belongs to the one that jumps to it.
void FunctionCode::join_cold_pieces(const Namesakes& namesakes) {
  for (const NumberedRange& hot : namesakes.hot) {
    std::vector<NumberedRange> pieces = {hot};
    if (namesakes.hot.size() == 1) {
      pieces.insert(pieces.end(), namesakes.cold.begin(), namesakes.cold.end());
    } else if (hot.end - hot.start <= max_function_bytes) {
      for (const MachineInstruction& instruction : decode_piece(hot)) {
        const std::optional<NumberedRange> cold = range_at(namesakes.cold, instruction.target.value_or(0));
        if (cold && std::ranges::count(pieces, cold->number, &NumberedRange::number) == 0)
          pieces.push_back(*cold);
      }
    }
    for (const NumberedRange& piece : pieces) pieces_[piece.number] = pieces;
  }
}

std::optional<FunctionExtent> FunctionCode::extent_at(uint64_t address) {
  const SymbolTable& symbols = binary_.symbols();
  if (const std::optional<NumberedRange> range = range_at(symbols.ranges(), address)) {
    if (const auto unjoined = split_.extract(without_cold(symbols.name(range->number))))
      join_cold_pieces(unjoined.mapped());
    const auto joined = pieces_.find(range->number);
    const std::vector<NumberedRange> pieces = joined != pieces_.end() ? joined->second : std::vector{*range};
    return FunctionExtent{std::string(symbols.name(pieces.front().number)), pieces};
  }

  const std::optional<FrameRange> range = binary_.range_without_symbol(address);
  if (!range) return std::nullopt;
  return FunctionExtent{"", {{raw(range->start), raw(range->start) + range->size}}};
}

std::vector<MachineInstruction> FunctionCode::decode_piece(const NumberedRange& piece) const {
  std::span<const uint8_t> bytes = binary_.elf().bytes_at(ElfAddress{piece.start});
  bytes = bytes.first(std::min<uint64_t>(bytes.size(), piece.end - piece.start));
  std::vector<MachineInstruction> code;
  for (size_t at = 0; at < bytes.size(); at += code.back().bytes.size())
    code.push_back(disassembler_.decode(bytes.subspan(at), piece.start + at));
  return code;
}

Result<std::vector<MachineInstruction>> FunctionCode::decode(const FunctionExtent& extent) {
  std::vector<MachineInstruction> code;
  uint64_t room = max_function_bytes;
  for (const NumberedRange& piece : extent.pieces) {
    if (piece.end - piece.start > room)
      return fail(
          fmt::format("the function is larger than {}, and is not decoded", format_size(max_function_bytes)));
    room -= piece.end - piece.start;
    std::ranges::move(decode_piece(piece), std::back_inserter(code));
  }
  if (code.empty()) return fail("the function's code is not in the file");
  for (MachineInstruction& instruction : code) {
    if (instruction.flow == ControlFlow::call && never_returns(callee_of(instruction)))
      instruction.flow = ControlFlow::stop;
  }
  return code;
}

std::string FunctionCode::callee_of(const MachineInstruction& instruction) {
  std::optional<uint64_t> target = instruction.target;
  if (instruction.data && instruction.flow != ControlFlow::next)
    target = binary_.read_number(*instruction.data, sizeof(uint64_t));
  const std::vector<SourceFrame> frames = target ? binary_.frames_at(*target) : std::vector<SourceFrame>();
  return frames.empty() ? "" : frames.back().function;
}

}  // namespace wick
