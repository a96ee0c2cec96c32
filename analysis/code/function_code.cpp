#include "analysis/code/function_code.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/units.h"

namespace wick {
namespace {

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

// Among namesakes, a cold piece belongs to the one that jumps to it.
void FunctionCode::join_cold_pieces(const FunctionBounds& namesakes) {
  for (const NumberedRange& hot : namesakes.hot) {
    std::vector<NumberedRange> pieces = {hot};
    if (namesakes.hot.size() == 1) {
      pieces.insert(pieces.end(), namesakes.cold.begin(), namesakes.cold.end());
    } else if (hot.end - hot.start <= kMaxFunctionBytes) {
      for (const MachineInstruction& instruction : decode_piece(hot)) {
        const std::optional<NumberedRange> cold = range_at(namesakes.cold, instruction.target.value_or(0));
        if (cold && std::ranges::count(pieces, cold->number, &NumberedRange::number) == 0)
          pieces.push_back(*cold);
      }
    }
    for (const NumberedRange& piece : pieces) pieces_[piece.number] = pieces;
  }
}

std::vector<std::optional<FunctionExtent>> FunctionCode::extents_at(std::span<const uint64_t> addresses) {
  std::vector<std::optional<FunctionExtent>> extents;
  for (const FunctionBounds& bounds : binary_.bounds_at(addresses)) {
    std::optional<FunctionExtent>& extent = extents.emplace_back();
    if (bounds.range.end <= bounds.range.start) continue;
    if (joined_.insert(bounds.symbol).second) join_cold_pieces(bounds);
    const auto joined = bounds.symbol.empty() ? pieces_.end() : pieces_.find(bounds.range.number);
    extent = {bounds.symbol, joined != pieces_.end() ? joined->second : std::vector{bounds.range}};
  }
  return extents;
}

std::vector<MachineInstruction> FunctionCode::decode_piece(const NumberedRange& piece) const {
  const std::string loaded = binary_.bytes_at(piece.start, piece.end - piece.start);
  const std::span bytes(reinterpret_cast<const uint8_t*>(loaded.data()), loaded.size());
  std::vector<MachineInstruction> code;
  for (size_t at = 0; at < bytes.size(); at += code.back().bytes.size())
    code.push_back(disassembler_.decode(bytes.subspan(at), piece.start + at));
  return code;
}

Result<std::vector<MachineInstruction>> FunctionCode::decode(const FunctionExtent& extent) {
  std::vector<MachineInstruction> code;
  uint64_t room = kMaxFunctionBytes;
  for (const NumberedRange& piece : extent.pieces) {
    if (piece.end - piece.start > room)
      return fail(
          fmt::format("the function is larger than {}, and is not decoded", format_size(kMaxFunctionBytes)));
    room -= piece.end - piece.start;
    std::ranges::move(decode_piece(piece), std::back_inserter(code));
  }
  if (code.empty()) return fail("the function's code is not in the file");
  std::vector<uint64_t> addresses;
  for (const MachineInstruction& instruction : code)
    addresses.insert(addresses.end(),
                     {instruction.address, instruction.target.value_or(instruction.address)});
  binary_.look_up(addresses);
  for (MachineInstruction& instruction : code) {
    if (instruction.flow == ControlFlow::kCall && never_returns(callee_of(instruction)))
      instruction.flow = ControlFlow::kStop;
  }
  return code;
}

std::string FunctionCode::callee_of(const MachineInstruction& instruction) {
  std::optional<uint64_t> target = instruction.target;
  if (instruction.data && instruction.flow != ControlFlow::kNext)
    target = binary_.read_number(*instruction.data, sizeof(uint64_t));
  const std::vector<SourceFrame> frames = target ? binary_.frames_at(*target) : std::vector<SourceFrame>();
  return frames.empty() ? "" : frames.back().function;
}

}  // namespace wick
