// stalls CASE [NUMBER...]: threads whose stalls are known. It prints "ready", and then stays until it is
// killed.
//
//   loop SLEEPS BURSTS  An event loop with short handlers. After SIGUSR1, some of them sleep for 60 to
//                       200 ms, or compute for 150 ms. Beside it, `calm` is a loop that never stalls.
//   computes            A thread that never waits.
//   stuck               After SIGUSR1, `stuck` rests a few times, and then computes for ever.
//   sleeper             `sleeper` waits until `waker` wakes it, which that does at each SIGUSR1.
//   preempted COUNT     After SIGUSR1, a real-time thread takes the CPU from `victim`, COUNT times.
//   storm RATE          Two threads wake each other RATE times a second.
//   idlers COUNT [MS]   Each of so many threads wakes every 10 s, or every MS milliseconds.
//
// A stall prints "FUNCTION BEFORE AFTER ASKED QUEUED PREEMPTIONS", and the last is followed by "done". It
// lies between the Unix times BEFORE and AFTER, of which the thread spent QUEUED waiting for a CPU. All times
// are in nanoseconds. With WICK_IN_VM set, the stalls are five times as long.
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/programs/threads.h"

#define BURST (150 * MILLISECONDS)
#define SECONDS (1000 * MILLISECONDS)

static int64_t numbers[2];
static int64_t slowness = 1;
static atomic_int has_begun;
static int there[2];
static int back[2];
static sem_t turn;

static void say(const char* line) { check(puts(line) >= 0 && fflush(stdout) == 0); }

static struct timespec as_timespec(int64_t time) { return (struct timespec){time / SECONDS, time % SECONDS}; }

static void sleep_until(int64_t time) {
  const struct timespec end = as_timespec(time);
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

static int64_t time_queued(void) {
  static __thread int file = -1;
  if (file < 0) file = open("/proc/thread-self/schedstat", O_RDONLY);
  char text[96] = "";
  check(pread(file, text, sizeof(text) - 1, 0) > 0);
  return strtoll(strchr(text, ' '), NULL, 10);
}

static int64_t preemptions(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

static void log_stall(const char* name, void (*stall)(int64_t), int64_t asked) {
  const int64_t preempted = preemptions();
  const int64_t before = read_clock(CLOCK_REALTIME);
  const int64_t queued = time_queued();
  stall(asked);
  const int64_t more_queued = time_queued() - queued;
  const int64_t after = read_clock(CLOCK_REALTIME);
  printf("%s %ld %ld %ld %ld %ld\n", name, before, after, asked, more_queued, preemptions() - preempted);
  check(fflush(stdout) == 0);
}

NOINLINE void slow_handler(int64_t length) {
  const struct timespec time = as_timespec(length);
  nanosleep(&time, NULL);  // The stall.
}

NOINLINE void busy_handler(int64_t length) { burn(length); }
NOINLINE void quick_handler(void) { burn(200 * MICROSECONDS); }

// Whose turn it is: 0 for most, then 1, 2 and so on.
static int64_t next_stall(int64_t* turns) {
  enum { kFirst = 100, kApart = 15 };
  if (!has_begun || ++*turns < kFirst || (*turns - kFirst) % kApart != 0) return 0;
  return (*turns - kFirst) / kApart + 1;
}

NOINLINE void event_loop(int64_t sleeps, int64_t bursts, uint32_t longest_idle_ms) {
  const int events = epoll_create1(0);
  const int64_t all = sleeps + bursts;
  uint64_t random = 1;
  for (int64_t turns = 0;;) {
    struct epoll_event event;
    epoll_wait(events, &event, 1, (int)(2 + next_random(&random) % longest_idle_ms));
    quick_handler();
    const int64_t number = next_stall(&turns);
    if (number == 0 || all == 0) continue;
    if (number == all + 1) say("done");
    if (number > all) continue;
    if (number * bursts / all != (number - 1) * bursts / all) {
      log_stall("busy_handler", busy_handler, slowness * BURST);
    } else {
      log_stall("slow_handler", slow_handler, slowness * (60 + next_random(&random) % 141) * MILLISECONDS);
    }
  }
}

static void loop(void) { event_loop(numbers[0], numbers[1], 8); }
static void calm(void) { event_loop(0, 0, 120); }

static void computes(void) {
  for (;;) spin(30000);
}

static void stuck(void) {
  sem_wait(&turn);
  for (int i = 0; i < 5; i++) usleep(40000);
  busy_handler(slowness * BURST);
  say("is stuck");
  for (;;) busy_handler(SECONDS);
}

NOINLINE void await_waker(int64_t unused) { check(read(there[0], &unused, 1) == 1); }

static void sleeper(void) {
  for (;;) log_stall("await_waker", await_waker, 0);
}

static void waker(void) {
  report("waker", gettid());
  while (sem_wait(&turn) == 0) check(write(there[1], "", 1) == 1);
}

static void hog(void) {
  pin_to(0);
  report("is_real_time", sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) == 0);
  for (char token = 0; read(there[0], &token, 1) == 1;) burn(slowness * BURST);
}

NOINLINE void wake_the_hog(int64_t token) {
  check(write(there[1], &token, 1) == 1);
  burn(MILLISECONDS);
}

static void victim(void) {
  pin_to(0);
  sem_wait(&turn);
  for (int i = 0; i < numbers[0]; i++) {
    usleep(30000);
    log_stall("wake_the_hog", wake_the_hog, slowness * BURST);
  }
  say("done");
}

static void answer(void) {
  for (char token = 0; read(there[0], &token, 1) == 1;) check(write(back[1], &token, 1) == 1);
}

static void storm(void) {
  char token = 0;
  for (int64_t due = read_clock(CLOCK_MONOTONIC);; sleep_until(due += MILLISECONDS)) {
    for (int i = 0; i < numbers[0] / 2000; i++)
      check(write(there[1], &token, 1) == 1 && read(back[0], &token, 1) == 1);
  }
}

static void* idler(void* unused) {
  static atomic_long started;
  const int64_t period = numbers[1] != 0 ? numbers[1] * MILLISECONDS : 10 * SECONDS;
  const int64_t phase = started++ * period / numbers[0];
  for (;;) sleep_until((read_clock(CLOCK_MONOTONIC) + period - phase) / period * period + phase);
  return unused;
}

static void start_idlers(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 17);
  pthread_t thread = 0;
  for (int i = 0; i < numbers[0]; i++) check(pthread_create(&thread, &attributes, idler, NULL) == 0);
}

static void start_case(const char* name) {
  if (strcmp(name, "loop") == 0) {
    start_thread("loop", loop);
    start_thread("calm", calm);
  } else if (strcmp(name, "computes") == 0) {
    start_thread("computes", computes);
  } else if (strcmp(name, "stuck") == 0) {
    start_thread("stuck", stuck);
  } else if (strcmp(name, "sleeper") == 0) {
    start_thread("sleeper", sleeper);
    start_thread("waker", waker);
  } else if (strcmp(name, "preempted") == 0) {
    start_thread("hog", hog);
    start_thread("victim", victim);
  } else if (strcmp(name, "storm") == 0) {
    start_thread("answer", answer);
    start_thread("storm", storm);
  } else {
    check(strcmp(name, "idlers") == 0);
    start_idlers();
  }
}

int main(int argc, char** argv) {
  check(argc >= 2 && argc <= 4);
  for (int i = 2; i < argc; i++) numbers[i - 2] = number_argument(argc, argv, i);
  if (getenv("WICK_IN_VM") != NULL) slowness = 5;
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  check(pipe(there) == 0 && pipe(back) == 0 && sem_init(&turn, 0, 0) == 0);
  start_case(argv[1]);
  say("ready");
  for (int signal = 0; sigwait(&signals, &signal) == 0; sem_post(&turn)) has_begun = 1;
  return 1;
}
