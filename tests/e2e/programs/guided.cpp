// A program whose hot lines and calls are known. The test counts lines from each function's first.
#include <cstdint>
#include <ctime>

namespace shop {

volatile uint64_t sink;

struct Till {
  explicit Till(uint64_t seed);
  uint64_t sum;
};

// It has two symbols, of which the compiler looks up only one.
[[gnu::noinline]] Till::Till(uint64_t seed) : sum(seed) {
#pragma clang loop unroll(disable)
  for (int i = 0; i < 2000; ++i) sum = sum * 31 + sink;
}

[[gnu::always_inline]] inline uint64_t mix(uint64_t x) {
  return (x ^ (x >> 7)) * 0x9e3779b97f4a7c15;  // Line 1.
}

uint64_t often(uint64_t x) { return x / (sink + 3) + 1; }
uint64_t never(uint64_t x) { return x + 2; }
uint64_t (*volatile price)(uint64_t) = never;

[[gnu::noinline]] uint64_t work(uint64_t x) {
#pragma clang loop unroll(disable)
  for (int i = 0; i < 1000; ++i) {
    x = mix(x + i);  // Line 3.
    if (sink == 77) {
      sink = never(x);  // Line 5.
    }
    x = price(x);  // Line 7.
  }
  return x;
}

uint64_t odd(uint64_t x) asm("odd:1 name");
[[gnu::noinline]] uint64_t odd(uint64_t x) {
  for (int i = 0; i < 1000; ++i) x = x * 3 + sink;
  return x;
}

}  // namespace shop

int main() {
  shop::price = shop::often;
  uint64_t x = 1;
  while (std::clock() < 2 * CLOCKS_PER_SEC) {
    for (int i = 0; i < 100; ++i) x = shop::odd(shop::work(shop::Till(x).sum));
  }
  return x == 0 ? 1 : 0;
}
