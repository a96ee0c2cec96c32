// Waits whose cause is known, and is not whoever ran last.
//
// culprits cpu MILLISECONDS HOGS: a victim shares one CPU with one or two hogs, and with a ticker that runs
// often and briefly, until the first hog has had so much of it. Each is a process, and reports its CPU time.
//
// culprits LOCK MILLISECONDS HOLD [HOLD]: for so long, 16 victims take a lock and release it at once. One or
// two holders keep it for so many microseconds, and report how long the others have waited meanwhile. LOCK is
// mutex, rwlock, shared (between processes), retaken (by its holder, without a sleep) or broadcast (of a
// condition).
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/threads.h"

#define VICTIMS 16

static const char* kind;
static int64_t duration;

static volatile struct progress {
  int64_t deadline;
  int64_t waiting_since[VICTIMS + 2];  // Or 0.
  int takers;
}* progress;

static int is(const char* name) { return strcmp(kind, name) == 0; }
static int in_time(void) { return read_clock(CLOCK_MONOTONIC) < progress->deadline; }

static void start_process(const char* name, void (*body)(void)) {
  const pid_t child = fork();
  check(child >= 0);
  if (child > 0) return;
  prctl(PR_SET_NAME, name);
  body();
  report(name, cpu_time());
  _exit(0);
}

// ---- One CPU

NOINLINE void compute(void) {
  while (in_time()) spin(30000);
}

static void hog(void) {
  burn(duration);
  progress->deadline = 0;
}

static void compute_nicely(void) {
  check(nice(4) != -1);
  compute();
}

static void tick(void) {
  for (; in_time(); usleep(500)) spin(1000);
}

static void share_a_cpu(int64_t hogs) {
  pin_to(0);
  progress->deadline = INT64_MAX;
  start_process("hog", hog);
  if (hogs > 1) start_process("lesser_hog", compute_nicely);
  start_process("ticker", tick);
  start_process("victim", compute);
}

// ---- One lock

static struct locks {
  pthread_mutex_t mutex;
  pthread_rwlock_t rwlock;
  pthread_cond_t condition;
}* locks;
static int locks_file;
static int64_t holds[2];
static __thread int taker;

static void map_locks(void) {
  locks = mmap(NULL, sizeof(*locks), PROT_READ | PROT_WRITE, MAP_SHARED, locks_file, 0);
  check(locks != MAP_FAILED);
}

// Gives a process an address of its own for the same locks.
static void join_takers(void) {
  taker = __sync_fetch_and_add(&progress->takers, 1);
  for (int i = 0; is("shared") && i <= taker; i++) map_locks();
}

static void take(void) {
  progress->waiting_since[taker] = read_clock(CLOCK_MONOTONIC);
  check((is("rwlock") ? pthread_rwlock_wrlock(&locks->rwlock) : pthread_mutex_lock(&locks->mutex)) == 0);
  progress->waiting_since[taker] = 0;
}

static int64_t waited_since(int64_t began) {
  const int64_t now = read_clock(CLOCK_MONOTONIC);
  int64_t total = 0;
  for (int i = 0; i < progress->takers; i++) {
    const int64_t since = progress->waiting_since[i];
    if (since) total += now - (since > began ? since : began);
  }
  return total;
}

static void release(void) {
  check((is("rwlock") ? pthread_rwlock_unlock(&locks->rwlock) : pthread_mutex_unlock(&locks->mutex)) == 0);
}

NOINLINE void pass_through(void) {
  join_takers();
  for (; in_time(); usleep(200)) {
    take();
    if (is("broadcast") && in_time()) pthread_cond_wait(&locks->condition, &locks->mutex);
    release();
  }
}

static void hold(const char* total_name, int64_t microseconds) {
  join_takers();
  int64_t total = 0;
  for (int goes_on = 1; goes_on;) {
    if (!is("broadcast")) take();
    const int64_t began = read_clock(CLOCK_MONOTONIC);
    usleep(microseconds);
    total += waited_since(began);
    if (is("broadcast")) take();
    goes_on = in_time();
    release();
    if (is("broadcast")) pthread_cond_broadcast(&locks->condition);
    if (!is("retaken")) usleep(1000);
  }
  report(total_name, total);
}

NOINLINE void hold_first(void) { hold("waited_for_first", holds[0]); }
NOINLINE void hold_second(void) { hold("waited_for_second", holds[1]); }

static void share_a_lock(void) {
  locks_file = memfd_create("locks", 0);
  check(locks_file >= 0 && ftruncate(locks_file, sizeof(*locks)) == 0);
  map_locks();
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, is("shared") ? PTHREAD_PROCESS_SHARED : PTHREAD_PROCESS_PRIVATE);
  pthread_mutex_init(&locks->mutex, &attributes);
  pthread_rwlock_init(&locks->rwlock, NULL);
  pthread_cond_init(&locks->condition, NULL);

  void (*start)(const char*, void (*)(void)) = is("shared") ? start_process : start_thread;
  start("first", hold_first);
  if (holds[1]) start("second", hold_second);
  for (int i = 0; i < VICTIMS; i++) start("victim", pass_through);
}

int main(int argc, char** argv) {
  const int64_t began = read_clock(CLOCK_MONOTONIC);
  duration = number_argument(argc, argv, 2) * MILLISECONDS;
  progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  check(progress != MAP_FAILED);
  progress->deadline = began + duration;
  kind = argv[1];
  if (is("cpu")) {
    share_a_cpu(number_argument(argc, argv, 3));
  } else {
    holds[0] = number_argument(argc, argv, 3);
    holds[1] = argc > 4 ? number_argument(argc, argv, 4) : 0;
    share_a_lock();
  }
  join_threads();
  while (wait(NULL) > 0) continue;
  report("lifetime", read_clock(CLOCK_MONOTONIC) - began);
  return 0;
}
