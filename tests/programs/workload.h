// What the workloads share: using a known amount of CPU time, and reporting the truth.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noipa))  // Nor cloned, nor merged with its twin.
#define INLINE static inline __attribute__((always_inline))
#define MICROSECONDS INT64_C(1000)
#define MILLISECONDS INT64_C(1000000)

INLINE int64_t read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000 * MILLISECONDS + now.tv_nsec;
}

INLINE int64_t cpu_time(void) { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

INLINE void spin(int rounds) {
  for (int i = 0; i < rounds; i++) __asm__ volatile("");
}

INLINE void burn(int64_t nanoseconds) {
  const int64_t end = cpu_time() + nanoseconds;
  while (cpu_time() < end) spin(30000);
}

// The same on every run, and irregular, so that no loop stays in step with the sampling timer.
INLINE uint32_t next_random(uint64_t* state) {
  *state = *state * UINT64_C(6364136223846793005) + 1;
  return (uint32_t)(*state >> 32);
}

INLINE int64_t number_argument(int argc, char** argv, int position) {
  if (position >= argc) abort();
  return strtoll(argv[position], NULL, 10);
}

// One "name value" line on standard output.
INLINE void report(const char* name, int64_t value) {
  printf("%s %lld\n", name, (long long)value);
  if (fflush(stdout) != 0) abort();
}

INLINE void check(int succeeded) {
  if (succeeded) return;
  perror("the workload failed");
  abort();
}
