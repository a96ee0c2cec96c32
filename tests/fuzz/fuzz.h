// What the fuzzers share. Each defines fuzz(), and states with WICK_REQUIRE what must hold for any input.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace wick::test {

void fuzz(std::string_view input);

}  // namespace wick::test

#define WICK_REQUIRE(condition)                                                          \
  do {                                                                                   \
    if (!(condition)) {                                                                  \
      std::fprintf(stderr, "%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition); \
      std::abort();                                                                      \
    }                                                                                    \
  } while (false)
