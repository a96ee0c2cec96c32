// many_stacks MILLISECONDS [BITS]: spends that much CPU time evenly on 65,536 call chains, or on 2^BITS.
//
// A chain goes through left_N or right_N for each N from 15 down to 0. It ends in odd() if it turned right an
// odd number of times and else in even(), so a chain that was pieced together wrongly shows.
#include "tests/programs/workload.h"

NOINLINE void even(void) { spin(20000); }
NOINLINE void odd(void) { spin(20000); }

INLINE void below_0(uint32_t path) { (__builtin_parity(path) ? odd : even)(); }

#define LEVEL(n, above)                                       \
  NOINLINE void left_##n(uint32_t path) { below_##n(path); }  \
  NOINLINE void right_##n(uint32_t path) { below_##n(path); } \
  INLINE void below_##above(uint32_t path) { (path >> (n) & 1 ? right_##n : left_##n)(path); }

// clang-format off
LEVEL(0, 1) LEVEL(1, 2) LEVEL(2, 3) LEVEL(3, 4) LEVEL(4, 5) LEVEL(5, 6) LEVEL(6, 7) LEVEL(7, 8)
LEVEL(8, 9) LEVEL(9, 10) LEVEL(10, 11) LEVEL(11, 12) LEVEL(12, 13) LEVEL(13, 14) LEVEL(14, 15) LEVEL(15, 16)

int main(int argc, char** argv) {
  // clang-format on
  const int64_t total = number_argument(argc, argv, 1) * MILLISECONDS;
  const int64_t bits = argc > 2 ? number_argument(argc, argv, 2) : 16;
  uint64_t random = 1;
  while (cpu_time() < total) {
    for (int i = 0; i < 100; i++) below_16(next_random(&random) >> (32 - bits));
  }
  report("cpu", cpu_time());
  return 0;
}
