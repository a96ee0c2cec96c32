// Works and sleeps inside the C library, in its first thread and in a second one.
#define _GNU_SOURCE  // NOLINT
#include <pthread.h>
#include <unistd.h>

#include "../../programs/workload.h"

#define COUNT 10000

static int compare(const void* left, const void* right) { return *(const int*)left - *(const int*)right; }

NOINLINE void sorts(void) {
  static int numbers[COUNT];
  uint64_t state = 1;
  for (const int64_t end = cpu_time() + 300 * MILLISECONDS; cpu_time() < end;) {
    for (int i = 0; i < COUNT; i++) numbers[i] = (int)(next_random(&state) % COUNT);
    qsort(numbers, COUNT, sizeof(numbers[0]), compare);
  }
}

NOINLINE void prints(void) {
  for (const int64_t end = cpu_time() + 300 * MILLISECONDS; cpu_time() < end;) {
    for (int i = 0; i < COUNT; i++) {
      char* text = NULL;
      check(asprintf(&text, "%f %d %s", i / 3.0, i, "text") > 0);
      free(text);
    }
  }
}

NOINLINE void naps(void) { usleep(100000); }

NOINLINE void* thread_main(void* unused) {
  prints();
  naps();
  return unused;
}

int main(void) {
  pthread_t thread;
  sorts();
  check(pthread_create(&thread, NULL, thread_main, NULL) == 0 && pthread_join(thread, NULL) == 0);
  return 0;
}
