// The oldest Go from Debian's packages, beside the one on PATH. Debian 12's is 1.19, whose tables differ.
#pragma once

#include <unistd.h>

namespace wick::test {

inline const char* debian_go() {
  constexpr const char* kOfDebian12 = "/usr/lib/go-1.19/bin/go";
  return ::access(kOfDebian12, X_OK) == 0 ? kOfDebian12 : "/usr/lib/go-1.24/bin/go";
}

}  // namespace wick::test
