// Usage: locks waits MILLISECONDS | locks free ROUNDS | locks stuck
//
//   waits  A thread waits five times for each kind of lock, and reports the time that each took, and how
//          many waits took three times MILLISECONDS or more. Those for the mutex are meant to.
//   free   Takes a mutex that nobody else wants, and reports the nanoseconds for a thousand rounds.
//   stuck  Waits for a mutex, for an hour.
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#include "tests/programs/threads.h"

#define ROUNDS 5

static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  int is_ready;
} queue = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
static pthread_barrier_t meeting;
static sem_t* tickets;
static int64_t hold;
static pid_t waiter;
static int long_waits;

// The steps are kept in order by pipes, which are no locks.
static int to_waiter[2];
static int to_holder[2];

static void tell(const int* pipe) { check(write(pipe[1], "", 1) == 1); }

static void hear(const int* pipe) {
  char byte = 0;
  check(read(pipe[0], &byte, 1) == 1);
}

NOINLINE void take_mutex(void) {
  pthread_mutex_lock(&table_mutex);
  pthread_mutex_unlock(&table_mutex);
}

NOINLINE void take_read_lock(void) {
  pthread_rwlock_rdlock(&index_lock);
  pthread_rwlock_unlock(&index_lock);
}

NOINLINE void take_write_lock(void) {
  pthread_rwlock_wrlock(&index_lock);
  pthread_rwlock_unlock(&index_lock);
}

NOINLINE void take_condition(void) {
  pthread_mutex_lock(&queue.mutex);
  while (!queue.is_ready) pthread_cond_wait(&queue.changed, &queue.mutex);
  queue.is_ready = 0;
  pthread_mutex_unlock(&queue.mutex);
}

NOINLINE void take_semaphore(void) { sem_wait(tickets); }
NOINLINE void take_barrier(void) { pthread_barrier_wait(&meeting); }

static void measure(const char* name, void (*take)(void)) {
  int64_t waited = 0;
  for (int round = 0; round < ROUNDS; round++) {
    hear(to_waiter);
    const int64_t began = read_clock(CLOCK_MONOTONIC);
    take();
    const int64_t length = read_clock(CLOCK_MONOTONIC) - began;
    waited += length;
    long_waits += length >= 3 * hold * MILLISECONDS;
    tell(to_holder);
  }
  report(name, waited);
}

static void wait_for_each(void) {
  waiter = gettid();
  tell(to_holder);
  measure("mutex", take_mutex);
  measure("read_lock", take_read_lock);
  measure("write_lock", take_write_lock);
  measure("condition", take_condition);
  measure("semaphore", take_semaphore);
  measure("barrier", take_barrier);
  report("long_waits", long_waits);
}

static void hold_once(int kind) {
  if (kind == 0) pthread_mutex_lock(&table_mutex);
  if (kind == 1) pthread_rwlock_wrlock(&index_lock);
  if (kind == 2) pthread_rwlock_rdlock(&index_lock);
  tell(to_waiter);
  await_sleep_of(waiter);
  usleep(hold * (kind == 0 ? 4000 : 1000));
  if (kind == 0) pthread_mutex_unlock(&table_mutex);
  if (kind == 1 || kind == 2) pthread_rwlock_unlock(&index_lock);
  if (kind == 3) {
    pthread_mutex_lock(&queue.mutex);
    queue.is_ready = 1;
    pthread_mutex_unlock(&queue.mutex);
    pthread_cond_signal(&queue.changed);
  }
  if (kind == 4) sem_post(tickets);
  if (kind == 5) pthread_barrier_wait(&meeting);
  hear(to_holder);
}

NOINLINE void wait_an_hour(void) {
  pthread_mutex_timedlock(&table_mutex, &(struct timespec){time(NULL) + 3600, 0});
}

static void idle(void) { pause(); }

int main(int argc, char** argv) {
  check(argc > 1);
  if (strcmp(argv[1], "stuck") == 0) {
    pthread_mutex_lock(&table_mutex);
    report("stuck", 1);
    wait_an_hour();
  } else if (strcmp(argv[1], "free") == 0) {
    start_thread("idle", idle);  // With one thread, glibc skips the atomic instructions.
    const int64_t rounds = number_argument(argc, argv, 2);
    const int64_t began = read_clock(CLOCK_MONOTONIC);
    for (int64_t round = 0; round < rounds; round++) take_mutex();
    report("thousand", (read_clock(CLOCK_MONOTONIC) - began) * 1000 / rounds);
    return 0;
  }
  hold = number_argument(argc, argv, 2);
  tickets = malloc(sizeof(*tickets));
  check(sem_init(tickets, 0, 0) == 0 && pthread_barrier_init(&meeting, NULL, 2) == 0);
  check(pipe(to_waiter) == 0 && pipe(to_holder) == 0);
  start_thread("waiter", wait_for_each);
  hear(to_holder);
  for (int step = 0; step < 6 * ROUNDS; step++) hold_once(step / ROUNDS);
  join_threads();
}
