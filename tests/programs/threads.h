// Named threads that report how long they lived.
#pragma once

#include <pthread.h>
#include <sched.h>

#include "tests/programs/workload.h"

#define MAX_THREADS 16384

struct thread {
  const char* name;
  void (*body)(void);
  int64_t born;
  pthread_t handle;
};

static struct thread threads[MAX_THREADS];
static int thread_count;

static inline void* run_thread(void* argument) {
  const struct thread* thread = argument;
  pthread_setname_np(pthread_self(), thread->name);
  thread->body();
  report(thread->name, read_clock(CLOCK_MONOTONIC) - thread->born);
  return NULL;
}

static inline void start_thread(const char* name, void (*body)(void)) {
  check(thread_count < MAX_THREADS);
  struct thread* thread = &threads[thread_count++];
  *thread = (struct thread){name, body, read_clock(CLOCK_MONOTONIC), 0};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 17);
  check(pthread_create(&thread->handle, &attributes, run_thread, thread) == 0);
}

static inline void join_threads(void) {
  while (thread_count > 0) pthread_join(threads[--thread_count].handle, NULL);
}

// Returns once that thread is blocked. It yields meanwhile, so as to add no waits of its own.
static inline void await_sleep_of(pid_t thread) {
  char path[32];
  check(snprintf(path, sizeof(path), "/proc/%d/stat", thread) > 0);
  for (char state = 0; state != 'S'; sched_yield()) {
    FILE* file = fopen(path, "r");
    check(file != NULL && fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && fclose(file) == 0);
  }
}

// To the n-th of the CPUs that the process could use at the start, going round.
static inline void pin_to(int n) {
  static __thread cpu_set_t allowed;
  if (CPU_COUNT(&allowed) == 0) sched_getaffinity(0, sizeof(allowed), &allowed);
  n %= CPU_COUNT(&allowed);
  int cpu = 0;
  while (!CPU_ISSET(cpu, &allowed) || n-- > 0) cpu++;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  check(sched_setaffinity(0, sizeof(one), &one) == 0);
}
