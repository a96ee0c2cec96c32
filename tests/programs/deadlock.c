// deadlock: two threads take two mutexes in the same order, many times a second. After SIGUSR1 one of them
// takes the other order, and they hang.
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#include "tests/programs/threads.h"

static pthread_mutex_t segments = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;
static volatile sig_atomic_t is_reversed;
static pthread_barrier_t both_hold_one;

static void reverse(int signal) { is_reversed = signal; }

NOINLINE void merge_segments(bool collides) {
  pthread_mutex_lock(&segments);
  if (collides) pthread_barrier_wait(&both_hold_one);
  pthread_mutex_lock(&journal);  // merger waits
  pthread_mutex_unlock(&journal);
  pthread_mutex_unlock(&segments);
}

NOINLINE void flush_journal(void) {
  pthread_mutex_lock(&journal);
  pthread_barrier_wait(&both_hold_one);
  pthread_mutex_lock(&segments);  // flusher waits
}

static void work(void (*collide)(void)) {
  for (; !is_reversed; usleep(20000)) merge_segments(false);
  pthread_barrier_wait(&both_hold_one);
  collide();
}

static void merge_too(void) { merge_segments(true); }
static void merge(void) { work(merge_too); }
static void flush(void) { work(flush_journal); }

int main(void) {
  check(signal(SIGUSR1, reverse) != SIG_ERR && pthread_barrier_init(&both_hold_one, NULL, 2) == 0);
  start_thread("merger", merge);
  start_thread("flusher", flush);
  report("ready", 1);
  join_threads();
  return 0;
}
