// split MILLISECONDS [REST]: spends that much CPU time, 50% in half(), 30% in three_tenths() and 20% in
// fifth(). After each round, of about 45 ms, it sleeps for REST milliseconds.
#include <unistd.h>

#include "tests/programs/workload.h"

NOINLINE void half(int64_t tenth) { burn(5 * tenth); }
NOINLINE void three_tenths(int64_t tenth) { burn(3 * tenth); }
NOINLINE void fifth(int64_t tenth) { burn(2 * tenth); }

int main(int argc, char** argv) {
  const int64_t end = cpu_time() + number_argument(argc, argv, 1) * MILLISECONDS;
  const int64_t rest = argc > 2 ? number_argument(argc, argv, 2) : 0;
  uint64_t random = 1;
  while (cpu_time() < end) {
    const int64_t tenth = 4 * MILLISECONDS + next_random(&random) % MILLISECONDS;
    half(tenth);
    three_tenths(tenth);
    fifth(tenth);
    if (rest > 0) usleep(rest * 1000);
  }
  report("cpu", cpu_time());
  report("euid", geteuid());
  return 0;
}
