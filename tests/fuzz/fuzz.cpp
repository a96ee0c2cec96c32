#include "tests/fuzz/fuzz.h"

#include <cstddef>
#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  wick::test::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
