#pragma once

extern volatile int sink;

namespace shop {

template <typename T>
[[gnu::always_inline]] inline T triple(T value) {
  sink = value;
  return value * 3;
}

}  // namespace shop
