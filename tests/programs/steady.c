// steady: reads the clock in a tight loop, 25 calls deep. A gap between two readings is time that an
// interrupt took. For each empty line of input, it watches for a second and reports the nanoseconds lost.
#include "tests/programs/workload.h"

#define SHORTEST_INTERRUPT 1000
#define LONGEST_INTERRUPT (150 * MICROSECONDS)  // Anything longer is another task, or the hypervisor.

NOINLINE int64_t watch(int depth) {  // NOLINT(misc-no-recursion)
  if (depth > 0) return watch(depth - 1) + 0;
  int64_t lost = 0;
  int64_t last = read_clock(CLOCK_MONOTONIC);
  for (int64_t watched = 0; watched < 1000 * MILLISECONDS;) {
    const int64_t now = read_clock(CLOCK_MONOTONIC);
    const int64_t gap = now - last;
    last = now;
    if (gap > LONGEST_INTERRUPT) continue;
    watched += gap;
    if (gap > SHORTEST_INTERRUPT) lost += gap;
  }
  return lost;
}

int main(void) {
  const int other_frames = 7;  // From _start to main, the last watch(), and the clock's.
  while (getchar() == '\n') report("lost", watch(25 - other_frames));
}
