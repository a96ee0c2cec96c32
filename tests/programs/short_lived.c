// short_lived COUNT: runs itself that many times, one after another, for 5 ms of CPU time each.
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/workload.h"

NOINLINE void brief_work(void) { burn(5 * MILLISECONDS - cpu_time()); }

static int64_t nanoseconds(struct timeval time) {
  return (time.tv_sec * 1000000 + time.tv_usec) * MICROSECONDS;
}

int main(int argc, char** argv) {
  if (argc == 1) {
    brief_work();
    return 0;
  }
  char* child_arguments[] = {argv[0], NULL};
  for (int64_t i = number_argument(argc, argv, 1); i > 0; i--) {
    pid_t child = 0;
    if (posix_spawn(&child, argv[0], NULL, NULL, child_arguments, environ) != 0) return 1;
    waitpid(child, NULL, 0);
  }
  struct rusage children;
  getrusage(RUSAGE_CHILDREN, &children);
  report("cpu", cpu_time() + nanoseconds(children.ru_utime) + nanoseconds(children.ru_stime));
  return 0;
}
