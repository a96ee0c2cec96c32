// What the engines' fuzzers share. Random bytes would lead nowhere, so an input damages a sound process: its
// first byte picks the version and whether the thread was interrupted, and Heap::damage() takes the rest.
#pragma once

#include "base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/runtimes/engines/made_up/process.h"

namespace wick::test {

template <typename Process>
void walk_damaged(std::string_view input, const auto& versions) {
  if (input.empty()) return;
  const auto choice = static_cast<uint8_t>(input[0]);
  Process process(versions[choice / 2 % versions.size()]);
  process.fill();
  const EngineStack stack = process.walk(choice % 2 != 0, input.substr(1));
  WICK_REQUIRE(input.size() > 1 || stack.end == WICK_END_ROOT);
  WICK_REQUIRE(stack.end != WICK_FOR_THE_ENGINE);
  for (const SourceFrame& frame : stack.frames) {
    WICK_REQUIRE(!frame.function.empty());
    WICK_REQUIRE(printable(frame.function) == frame.function && printable(frame.file) == frame.file);
  }
}

}  // namespace wick::test
