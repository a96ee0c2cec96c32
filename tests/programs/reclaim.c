// Preloaded into a program, it keeps taking away the pages of its mapped files, as a host that is short of
// memory does. The program gets a page back when it touches it, but a sample cannot.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// The kernel will not page out what another process has mapped too, but pages that never change can be
// dropped. A new mapping is left alone, since the dynamic linker may be about to put data in its place.
static void reclaim_files(void) {
  static char seen[1 << 20];
  FILE* mappings = fopen("/proc/self/smaps", "re");
  void* start = NULL;
  void* end = NULL;
  char rights[5] = "";
  int is_file = 0;
  for (char line[4096]; fgets(line, sizeof(line), mappings) != NULL;) {
    if (line[0] < 'A' || line[0] > 'Z') {
      is_file = sscanf(line, "%p-%p %4s", &start, &end, rights) == 3 && strchr(line, '/') != NULL;
      if (!is_file || strstr(seen, line) != NULL) continue;
      is_file = 0;
      snprintf(seen + strlen(seen), sizeof(seen) - strlen(seen), "%s", line);
    } else if (is_file && strncmp(line, "Anonymous:", strlen("Anonymous:")) == 0) {
      const int is_constant = rights[1] != 'w' && strstr(line, " 0 kB") != NULL;
      madvise(start, (char*)end - (char*)start, is_constant ? MADV_DONTNEED : MADV_PAGEOUT);
    }
  }
  fclose(mappings);
}

static void* keep_reclaiming(void* unused) {
  for (;; usleep(50000)) reclaim_files();
  return unused;
}

__attribute__((constructor)) static void start_reclaiming(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, keep_reclaiming, NULL);
}
