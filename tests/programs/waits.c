// waits CASE [NUMBER] [FILE]: threads that wait in known ways. Each thread has a name, and reports its
// lifetime under it. NUMBER is the size of the pool, or else for how many milliseconds the threads go on.
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/threads.h"

static const char* path;
static int64_t deadline;
static int channel[2];
static pthread_mutex_t first_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second_mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t first_step;
static sem_t second_step;

static int in_time(void) { return read_clock(CLOCK_MONOTONIC) < deadline; }

// ---- Ways to spend a lifetime

NOINLINE void sleeper(void) {
  for (uint64_t random = 1; in_time();) usleep(next_random(&random) % 30000);
}

NOINLINE void locker(void) {
  for (uint64_t random = gettid(); in_time();) {
    pthread_mutex_lock(&first_mutex);
    burn(next_random(&random) % (3 * MILLISECONDS));
    pthread_mutex_unlock(&first_mutex);
    usleep(100);
  }
}

NOINLINE void disk_writer(void) {
  static const char block[1 << 16];
  const int file = open(path, O_WRONLY | O_CREAT, 0600);
  while (in_time()) check(pwrite(file, block, sizeof(block), 0) > 0 && fdatasync(file) == 0);
}

NOINLINE void sender(void) {
  for (; in_time(); usleep(4000)) check(write(channel[1], "", 1) == 1);
  close(channel[1]);
}

NOINLINE void receiver(void) {
  for (char byte = 0; read(channel[0], &byte, 1) == 1;) spin(1000);
}

NOINLINE void migrant(void) {
  for (int turn = 0; in_time(); turn++) {
    pin_to(turn);
    burn(500 * MICROSECONDS);
    usleep(500);
  }
}

NOINLINE void rival(void) {
  pin_to(0);
  while (in_time()) spin(10000);
}

// ---- Preemption by a thread that no other load can get ahead of

#define INTRUSIONS 10

NOINLINE void intruder(void) {
  pin_to(0);
  const int is_real_time = sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) == 0;
  sem_post(&second_step);
  for (int i = 0; i < INTRUSIONS; i++) {
    sem_wait(&first_step);
    burn(20 * MILLISECONDS);
  }
  report("is_real_time", is_real_time);
}

NOINLINE void wake_the_intruder(void) { sem_post(&first_step); }

NOINLINE void victim(void) {
  pin_to(0);
  sem_wait(&second_step);
  for (int i = 0; i < INTRUSIONS; i++) {
    usleep(20000);
    wake_the_intruder();
  }
}

// ---- Rare stalls among many short waits

#define STALLS 5
#define SHORT_WAITS_A_STALL 10000

// On one CPU, and with no preemption at a wake-up, the kernel's CPU clock changes hands exactly at the
// switch.
static void share_one_cpu(void) {
  pin_to(0);
  check(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
}

static int64_t off_cpu_time(void) { return read_clock(CLOCK_MONOTONIC) - cpu_time(); }

NOINLINE void short_wait(void) {
  sem_post(&first_step);
  sem_wait(&second_step);
}

NOINLINE void stall(void) { usleep(60000); }

NOINLINE void answerer(void) {
  share_one_cpu();
  for (int i = 0; i < STALLS * SHORT_WAITS_A_STALL; i++) {
    sem_wait(&first_step);
    const int64_t end = read_clock(CLOCK_MONOTONIC) + 20 * MICROSECONDS;
    while (read_clock(CLOCK_MONOTONIC) < end) spin(10);
    sem_post(&second_step);
  }
}

NOINLINE void staller(void) {
  share_one_cpu();
  int64_t in_short_waits = 0;
  int64_t in_stalls = 0;
  for (int round = 0; round < STALLS; round++) {
    const int64_t began = off_cpu_time();
    for (int i = 0; i < SHORT_WAITS_A_STALL; i++) short_wait();
    const int64_t stall_began = off_cpu_time();
    stall();
    in_short_waits += stall_began - began;
    in_stalls += off_cpu_time() - stall_began;
  }
  report("short_waits", in_short_waits);
  report("stalls", in_stalls);
}

// ---- A mutex that is handed over

NOINLINE void release_the_mutex(void) { pthread_mutex_unlock(&first_mutex); }
NOINLINE void wait_for_the_mutex(void) { pthread_mutex_lock(&first_mutex); }

static pid_t contender_id;

NOINLINE void holder(void) {
  sem_wait(&second_step);
  for (int round = 0; round < 20; round++) {
    pthread_mutex_lock(&first_mutex);
    sem_post(&first_step);
    await_sleep_of(contender_id);
    usleep(50000);
    release_the_mutex();
    sem_wait(&second_step);
  }
}

NOINLINE void contender(void) {
  contender_id = gettid();
  sem_post(&second_step);
  int64_t waited = 0;
  for (int round = 0; round < 20; round++) {
    sem_wait(&first_step);
    waited -= read_clock(CLOCK_MONOTONIC);
    wait_for_the_mutex();
    waited += read_clock(CLOCK_MONOTONIC);
    pthread_mutex_unlock(&first_mutex);
    sem_post(&second_step);
  }
  report("waited", waited);
}

// ---- Waits that never end

INLINE void lock_both(pthread_mutex_t* one, pthread_mutex_t* other, sem_t* mine, sem_t* theirs) {
  pthread_mutex_lock(one);
  sem_post(mine);
  sem_wait(theirs);
  pthread_mutex_lock(other);
}

NOINLINE void first_then_second(void) { lock_both(&first_mutex, &second_mutex, &first_step, &second_step); }
NOINLINE void second_then_first(void) { lock_both(&second_mutex, &first_mutex, &second_step, &first_step); }

NOINLINE void parked(void) {
  sem_post(&first_step);
  sem_wait(&second_step);
}

// ---- A sleep that SIGUSR1 ends

static void do_nothing(int number) { (void)number; }

NOINLINE void long_sleep(void) { nanosleep(&(struct timespec){.tv_sec = 1000}, NULL); }

static void sleep_until_signalled(void) {
  check(signal(SIGUSR1, do_nothing) != SIG_ERR);
  report("ready", 1);
  const int64_t began = off_cpu_time();
  long_sleep();
  report("slept", off_cpu_time() - began);
}

// ---- One wait for each reason

#define PAUSE_MICROSECONDS 100000

NOINLINE void in_sleep(void) { usleep(PAUSE_MICROSECONDS); }
NOINLINE void in_poll(void) { poll(NULL, 0, PAUSE_MICROSECONDS / 1000); }
NOINLINE void in_child(void) { wait(NULL); }
NOINLINE void in_pipe(void) { receiver(); }
NOINLINE void in_network(void) { receiver(); }

static void wait_for_a_child(void (*wait_for_it)(void)) {
  if (fork() == 0) {
    prctl(PR_SET_NAME, "child");
    await_sleep_of(getppid());
    usleep(PAUSE_MICROSECONDS);
    _exit(0);
  }
  close(channel[1]);
  wait_for_it();
}

NOINLINE void reasons(void) {
  in_sleep();
  in_poll();
  wait_for_a_child(in_child);
  check(socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0);
  wait_for_a_child(in_network);
  check(pipe(channel) == 0);
  wait_for_a_child(in_pipe);
}

static void stay_until_killed(int count) {
  while (count-- > 0) sem_wait(&first_step);
  report("ready", 1);
  pause();
}

int main(int argc, char** argv) {
  const char* name = argc > 1 ? argv[1] : "";
  const int number = argc > 2 ? (int)number_argument(argc, argv, 2) : 0;
  path = argc > 3 ? argv[3] : "";
  deadline = read_clock(CLOCK_MONOTONIC) + number * MILLISECONDS;
  sem_init(&first_step, 0, 0);
  sem_init(&second_step, 0, 0);
  check(socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0);

  if (strcmp(name, "mixed") == 0) {
    start_thread("sleeper", sleeper);
    start_thread("locker_1", locker);
    start_thread("locker_2", locker);
    start_thread("disk_writer", disk_writer);
    start_thread("sender", sender);
    start_thread("receiver", receiver);
    start_thread("migrant", migrant);
  } else if (strcmp(name, "rivals") == 0) {
    start_thread("rival_1", rival);
    start_thread("rival_2", rival);
  } else if (strcmp(name, "intrusions") == 0) {
    start_thread("intruder", intruder);
    start_thread("victim", victim);
  } else if (strcmp(name, "stalls") == 0) {
    start_thread("staller", staller);
    start_thread("answerer", answerer);
  } else if (strcmp(name, "handover") == 0) {
    start_thread("holder", holder);
    start_thread("contender", contender);
  } else if (strcmp(name, "reasons") == 0) {
    reasons();
  } else if (strcmp(name, "sleep") == 0) {
    sleep_until_signalled();
  } else if (strcmp(name, "deadlock") == 0) {
    start_thread("one", first_then_second);
    start_thread("other", second_then_first);
    stay_until_killed(0);
  } else if (strcmp(name, "pool") == 0) {
    for (int i = 0; i < number; i++) start_thread("pool", parked);
    stay_until_killed(number);
  }
  join_threads();
  return 0;
}
