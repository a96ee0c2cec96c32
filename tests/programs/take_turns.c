// take_turns CASE ROUNDS: two processes on one CPU that wake each other through pipes.
//
//   switch  They do nothing else. Reports the time of one switch, and again at each empty line of input.
//   faults  Each turn is a burst of about 100 us, in which `faulter` makes page faults and `bystander` makes
//   none.
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/threads.h"

#define PAGE 4096UL

NOINLINE void touch_pages(char* pages, size_t count) {
  for (size_t i = 0; i < count; i++) ((volatile char*)pages)[i * PAGE] = 1;
  madvise(pages, count * PAGE, MADV_DONTNEED);
}

NOINLINE void many_faults(char* pages) { touch_pages(pages, 23); }
NOINLINE void few_faults(char* pages) { touch_pages(pages, 8); }

static void fault(void) {
  static char* pages;
  if (!pages) pages = mmap(NULL, 32 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  many_faults(pages);
  few_faults(pages);
}

static int64_t rounds;
static int there[2];
static int back[2];

static void play(int in, int out, void (*turn)(void)) {
  char token = 0;
  for (int64_t round = 0; round < rounds; round++) {
    check(read(in, &token, 1) == 1);
    if (turn) turn();
    check(write(out, &token, 1) == 1);
  }
}

static void stand_by(void) { burn(100 * MICROSECONDS); }
static void answer(void) { play(there[0], back[1], NULL); }

static void time_switches(void) {
  start_thread("partner", answer);
  const int64_t began = read_clock(CLOCK_MONOTONIC);
  play(back[0], there[1], NULL);
  const int64_t took = read_clock(CLOCK_MONOTONIC) - began;
  join_threads();
  report("switch_ns", took / rounds / 2);
}

static void play_as(const char* name, int in, int out, void (*turn)(void)) {
  prctl(PR_SET_NAME, name);
  play(in, out, turn);
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  report(name, usage.ru_minflt + usage.ru_majflt);
}

int main(int argc, char** argv) {
  rounds = number_argument(argc, argv, 2);
  pin_to(0);
  check(pipe(there) == 0 && pipe(back) == 0 && write(back[1], "", 1) == 1);
  if (strcmp(argv[1], "switch") == 0) {
    do {
      time_switches();
    } while (getchar() == '\n');
  } else if (fork() == 0) {
    play_as("faulter", there[0], back[1], fault);
  } else {
    play_as("bystander", back[0], there[1], stand_by);
    wait(NULL);
  }
  return 0;
}
