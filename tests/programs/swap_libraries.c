// swap_libraries MILLISECONDS FIRST SECOND: loads, runs and unloads two libraries in turn, at the same
// address.
#include <dlfcn.h>

#include "tests/programs/workload.h"

INLINE void* run_library(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  void* entry = library ? dlsym(library, "plugin_entry") : NULL;
  if (!entry) abort();
  ((void (*)(void))entry)();
  dlclose(library);
  return entry;
}

NOINLINE void* run_first(const char* path) { return run_library(path); }
NOINLINE void* run_second(const char* path) { return run_library(path); }

int main(int argc, char** argv) {
  const int64_t total = number_argument(argc, argv, 1) * MILLISECONDS;
  int64_t swaps = 0;
  while (argc == 4 && cpu_time() < total) swaps += run_first(argv[2]) == run_second(argv[3]);
  report("swaps_at_one_address", swaps);
  report("cpu", cpu_time());
  return 0;
}
