// phases SECONDS: runs for twice that long, a third of it in steady(). The rest is in early() during the
// first half and in late() during the second. It reports the Unix second at which each half begins.
//
// After each round, ring() wakes a child that does nothing but wait for it. The child has a name like markup.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/workload.h"

#define SECOND (1000 * MILLISECONDS)

static volatile double result = 3;
static int bell[2];

NOINLINE void steady(void) { burn(7 * MILLISECONDS); }
NOINLINE void early(void) { burn(14 * MILLISECONDS); }

NOINLINE void late(void) {
  double x = result;
  for (const int64_t end = cpu_time() + 14 * MILLISECONDS; cpu_time() < end;) {
    for (int i = 0; i < 20000; i++) x = 7 / (x + 1);  // The hot line.
  }
  result = x;
}

NOINLINE void ring(void) { check(write(bell[1], "", 1) == 1); }

NOINLINE void listen_for_the_bell(void) {
  prctl(PR_SET_NAME, "</script><u>x");
  close(bell[1]);
  for (char byte = 0; read(bell[0], &byte, 1) == 1;) spin(1000);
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
  for (int64_t now = 0; (now = read_clock(CLOCK_REALTIME) / SECOND) < first + 2 * length;) {
    (now < first + length ? early : late)();
    steady();
    ring();
  }
  close(bell[1]);
  wait(NULL);
  return 0;
}
