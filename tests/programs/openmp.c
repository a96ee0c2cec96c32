// Two threads that each use 200 ms in one parallel region.
#include "tests/programs/workload.h"

NOINLINE void solve(void) {
#pragma omp parallel num_threads(2)
  burn(200 * MILLISECONDS);
}

int main(void) { solve(); }
