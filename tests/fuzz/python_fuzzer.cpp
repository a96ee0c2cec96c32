// A code object's record, whose bytes a profiled process chooses.
#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "daemon/python/python_code.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {

void fuzz(std::string_view input) {
  wick_code_record record{};
  if (!input.empty()) std::memcpy(&record, input.data(), std::min(input.size(), sizeof(record)));
  // The walk itself bounds the sizes.
  record.sizes[0] %= WICK_MAX_CODE_TEXT + 1;
  record.sizes[1] %= WICK_MAX_CODE_TEXT + 1;
  record.sizes[2] %= WICK_MAX_CODE_LINES + 1;
  const PythonCode code(record);
  WICK_REQUIRE(printable(code.name()) == code.name() && printable(code.file()) == code.file());
  for (const uint32_t instruction : {0U, 7U, 300U, WICK_UNKNOWN_INSTRUCTION})
    WICK_REQUIRE(code.line_of(WICK_FRAME_IN_PYTHON | instruction) <= INT32_MAX);
}

}  // namespace wick::test
