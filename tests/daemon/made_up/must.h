#pragma once

#include <stdexcept>

#include "base/result.h"

namespace wick::test {

// The value, or else the test ends with the error's text.
template <typename T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().text());
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace wick::test
