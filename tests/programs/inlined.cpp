// inlined MILLISECONDS: spends that much CPU time on one line of an inlined C++ function, and reports the
// lines of that call chain.
#include "tests/programs/workload.h"

#ifdef __aarch64__
#define COUNT_DOWN "1: subs %0, %0, 1; b.ne 1b"
#else
#define COUNT_DOWN "1: dec %0; jnz 1b"
#endif

namespace shapes {

constexpr int kHotLine = __LINE__ + 3;
template <typename Number>
[[gnu::always_inline]] inline void count_down(Number rounds) {
  __asm__ volatile(COUNT_DOWN : "+r"(rounds) : : "cc");
}

constexpr int kCallLine = __LINE__ + 3;
struct Circle {
  NOINLINE static void draw(long rounds) {
    count_down(rounds);
    __asm__ volatile("");
  }
};

}  // namespace shapes

int main(int argc, char** argv) {
  const int64_t end = cpu_time() + number_argument(argc, argv, 1) * MILLISECONDS;
  while (cpu_time() < end) shapes::Circle::draw(argc * 500000L);
  report("hot_line", shapes::kHotLine);
  report("call_line", shapes::kCallLine);
}
