// regresses FACTOR: spends 200 ms in steady(), and FACTOR times as long in grows(). It keeps 10 blocks of
// 1 MiB for each FACTOR.
#include "tests/programs/workload.h"

static void* volatile kept;

NOINLINE void steady(void) { burn(200 * MILLISECONDS); }
NOINLINE void grows(int64_t factor) { burn(factor * 200 * MILLISECONDS); }
NOINLINE void leak(void) { check((kept = malloc(1 << 20)) != NULL); }

int main(int argc, char** argv) {
  const int64_t factor = number_argument(argc, argv, 1);
  steady();
  grows(factor);
  for (int64_t i = 0; i < 10 * factor; i++) leak();
  return 0;
}
