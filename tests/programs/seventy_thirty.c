// seventy_thirty CASE SECONDS [HZ]: spends 70% of its CPU time in major() and 30% in minor(), and reports
// both.
//
//   stacks   Below each, it wanders over a million call chains.
//   storm    Two more threads do nothing but wake each other, on another CPU. Each reports its lifetime.
//   in_step  It goes round once in each period of a timer at HZ.
#include <string.h>
#include <unistd.h>

#include "tests/programs/threads.h"

INLINE void below_0(uint32_t path) { spin(10000 + (int)(path & 1)); }

#define LEVEL(n, above)                                       \
  NOINLINE void left_##n(uint32_t path) { below_##n(path); }  \
  NOINLINE void right_##n(uint32_t path) { below_##n(path); } \
  INLINE void below_##above(uint32_t path) { (path >> (n) & 1 ? right_##n : left_##n)(path); }

// clang-format off
LEVEL(0, 1) LEVEL(1, 2) LEVEL(2, 3) LEVEL(3, 4) LEVEL(4, 5) LEVEL(5, 6) LEVEL(6, 7) LEVEL(7, 8) LEVEL(8, 9)
LEVEL(9, 10) LEVEL(10, 11) LEVEL(11, 12) LEVEL(12, 13) LEVEL(13, 14) LEVEL(14, 15) LEVEL(15, 16) LEVEL(16, 17)
LEVEL(17, 18) LEVEL(18, 19) LEVEL(19, 20)

static int wanders;
// clang-format on
static uint64_t randomness = 1;

// Returns the CPU time that it took.
INLINE int64_t work_until(int64_t end) {
  const int64_t began = cpu_time();
  while (read_clock(CLOCK_MONOTONIC) < end) below_20(wanders ? next_random(&randomness) >> 12 : 0);
  return cpu_time() - began;
}

NOINLINE int64_t major(int64_t end) { return work_until(end); }
NOINLINE int64_t minor(int64_t end) { return work_until(end); }

static int there[2];
static int back[2];
static int64_t finish;

static void serve(void) {
  pin_to(1);
  char token = 0;
  while (read_clock(CLOCK_MONOTONIC) < finish)
    check(write(there[1], &token, 1) == 1 && read(back[0], &token, 1) == 1);
  close(there[1]);
}

static void answer(void) {
  pin_to(1);
  for (char token = 0; read(there[0], &token, 1) == 1;) check(write(back[1], &token, 1) == 1);
}

int main(int argc, char** argv) {
  const int64_t start = read_clock(CLOCK_MONOTONIC);
  finish = start + number_argument(argc, argv, 2) * 1000 * MILLISECONDS;
  wanders = strcmp(argv[1], "stacks") == 0;
  const int64_t round = strcmp(argv[1], "in_step") == 0 ? 1000 * MILLISECONDS / number_argument(argc, argv, 3)
                                                        : 317 * MILLISECONDS;
  if (strcmp(argv[1], "storm") == 0) {
    check(pipe(there) == 0 && pipe(back) == 0);
    start_thread("server", serve);
    start_thread("answerer", answer);
    pin_to(0);
  }
  int64_t in_major = 0;
  int64_t in_minor = 0;
  for (int64_t began = start; began < finish; began += round) {
    in_major += major(began + round * 7 / 10);
    in_minor += minor(began + round);
  }
  join_threads();
  report("major", in_major);
  report("minor", in_minor);
  report("cpu", read_clock(CLOCK_PROCESS_CPUTIME_ID));
  return 0;
}
