// counted [ROUNDS]: runs 70% of its instructions in major() and 30% in minor(), while a process named
// `bystander` takes turns with it on one CPU. Reports its rounds, and its cycles and instructions by counters
// of its own, or 0 without a PMU. With ROUNDS it does that much work, and opens no counter.
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/threads.h"

NOINLINE void work(int rounds) { spin(rounds); }
NOINLINE void major(int tenth) { work(7 * tenth); }
NOINLINE void minor(int tenth) { work(3 * tenth); }

static int open_counter(uint64_t event) {
  struct perf_event_attr attributes = {
      .type = PERF_TYPE_HARDWARE, .size = sizeof(attributes), .config = event};
  return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
}

static void report_counter(const char* name, int counter) {
  int64_t count = 0;
  check(counter < 0 || read(counter, &count, sizeof(count)) > 0);
  report(name, count);
}

int main(int argc, char** argv) {
  const int64_t wanted = argc > 1 ? number_argument(argc, argv, 1) : 0;
  const int cycles = wanted ? -1 : open_counter(PERF_COUNT_HW_CPU_CYCLES);
  const int instructions = wanted ? -1 : open_counter(PERF_COUNT_HW_INSTRUCTIONS);
  pin_to(0);
  const pid_t bystander = fork();
  check(bystander >= 0);
  if (bystander == 0) {
    prctl(PR_SET_NAME, "bystander");
    burn(1000 * MILLISECONDS);
    return 0;
  }
  int64_t rounds = 0;
  for (uint64_t random = 1; instructions >= 0 ? cpu_time() < 2000 * MILLISECONDS : rounds < wanted;
       rounds++) {
    const int tenth = 1000000 + (int)(next_random(&random) % 200000);
    major(tenth);
    minor(tenth);
  }
  kill(bystander, SIGKILL);
  wait(NULL);
  report("rounds", rounds);
  report_counter("cycles", cycles);
  report_counter("instructions", instructions);
  return 0;
}
