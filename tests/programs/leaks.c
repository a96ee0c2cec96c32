// leaks CASE AMOUNT
//
//   heap    Leaks AMOUNT MiB in `keep`, beside `churn`, which takes and frees five times as much.
//   mapped  The same, but what is freed goes back to the kernel.
//   huge    Like that, in huge pages.
//   faults  Makes AMOUNT page faults, and ends.
//
// All but the last then wait for ever.
#include <malloc.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/programs/workload.h"

#define MEBIBYTE ((size_t)1 << 20)
#define PAGE ((size_t)4096)

static bool is_huge;
void* volatile last;

INLINE void* take(size_t bytes) {
  last = is_huge ? aligned_alloc(2 * MEBIBYTE, bytes) : malloc(bytes);
  check(last != NULL && (!is_huge || madvise(last, bytes, MADV_HUGEPAGE) == 0));
  return memset(last, 1, bytes);
}

NOINLINE void keep(void) { take(2 * MEBIBYTE); }

NOINLINE void churn(void) {
  take(10 * MEBIBYTE);
  usleep(1000);
  free(last);
}

int main(int argc, char** argv) {
  const int64_t amount = number_argument(argc, argv, 2);
  if (strcmp(argv[1], "faults") == 0) {
    char* pages = mmap(NULL, amount * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(pages != MAP_FAILED && madvise(pages, amount * PAGE, MADV_NOHUGEPAGE) == 0);
    for (int64_t i = 0; i < amount; i++) ((volatile char*)pages)[i * PAGE] = 1;
    return 0;
  }
  is_huge = strcmp(argv[1], "huge") == 0;
  if (strcmp(argv[1], "heap") != 0) mallopt(M_MMAP_THRESHOLD, MEBIBYTE);
  for (int64_t leaked = 0; leaked < amount; leaked += 2) {
    churn();
    keep();
    usleep(100000);
  }
  report("done", 1);
  return pause();
}
