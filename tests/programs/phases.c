// phases SECONDS: runs for twice that long, and spends a third of its CPU time in steady(). The rest is in
// early() during the first half and in late() during the second. It reports the Unix second at which each
// half begins. It needs only a tenth of a CPU, so that the halves are alike on a busy machine too.
//
// After each round, ring() wakes a child that does nothing but wait for it. The child has a name like markup.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/workload.h"

#define SECOND (1000 * MILLISECONDS)
#define ROUND (100 * MILLISECONDS)
#define THIRD (4 * MILLISECONDS)

static volatile double result = 3;
static int bell[2];

NOINLINE void steady(void) { burn(THIRD); }
NOINLINE void early(void) { burn(2 * THIRD); }

NOINLINE void late(void) {
  double x = result;
  for (const int64_t end = cpu_time() + 2 * THIRD; cpu_time() < end;) {
    for (int i = 0; i < 20000; i++) x = 7 / (x + 1);  // The hot line.
  }
  result = x;
}

NOINLINE void ring(void) { check(write(bell[1], "", 1) == 1); }

NOINLINE void listen_for_the_bell(void) {
  prctl(PR_SET_NAME, "</script><u>x");
  close(bell[1]);
  for (char byte = 0; read(bell[0], &byte, 1) == 1;) burn(MILLISECONDS / 2);
}

int main(int argc, char** argv) {
  const int64_t length = number_argument(argc, argv, 1);
  check(pipe(bell) == 0);
  if (fork() == 0) {
    listen_for_the_bell();
    return 0;
  }
  const int64_t first = read_clock(CLOCK_REALTIME) / SECOND + 1;
  report("early", first);
  report("late", first + length);
  for (int64_t due = first * SECOND; due < (first + 2 * length) * SECOND; due += ROUND) {
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &(struct timespec){due / SECOND, due % SECOND}, NULL);
    due = read_clock(CLOCK_REALTIME) / ROUND * ROUND;  // Rounds that it was too late for are left out.
    (due < (first + length) * SECOND ? early : late)();
    steady();
    ring();
  }
  // So that a recording covers the whole of the second half.
  clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &(struct timespec){first + 2 * length, 0}, NULL);
  close(bell[1]);
  wait(NULL);
  return 0;
}
