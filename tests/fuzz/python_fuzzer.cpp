// A code object's description, whose bytes a profiled process chooses.
#include "base/text.h"
#include "bpf/frame.h"
#include "runtimes/python/code.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {

void fuzz(std::string_view input) {
  const std::span description(reinterpret_cast<const uint8_t*>(input.data()), input.size());
  for (const uint32_t instruction : {0U, 7U, 300U, WICK_LAST_POSITION}) {
    for (const SourceFrame& frame : name_python_frame(description, instruction)) {
      WICK_REQUIRE(printable(frame.function) == frame.function && printable(frame.file) == frame.file);
      WICK_REQUIRE(frame.line <= INT32_MAX);
    }
  }
}

}  // namespace wick::test
