// toy spin|wait|circle: an interpreter of one script. In that, `start` calls `sort`, whose native code calls
// back `compare`, which calls `leaf`. That spins for 0.5 s of CPU time, or waits for ever. With `circle` it
// waits with damaged frames, which have no end.
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/runtimes/toy/programs/frame.h"

// As large as a real interpreter: smaller files are not looked into before they have a table.
__asm__(".pushsection .text\n.skip 1 << 20\n.popsection");

struct toy_frame* volatile toy_top;

static const char* const names[] = {"start", "sort", "compare", "leaf"};
static struct toy_frame frames[4];
static const char* mode;

// Runs two of the script's functions, the second of which calls native code.
__attribute__((noipa)) void toy_eval(int first, void (*native)(void)) {
  struct toy_frame* volatile outer = toy_top;
  frames[first] = (struct toy_frame){(__u64)outer, (__u64)names[first], first + 1, (__u64)&outer};
  frames[first + 1] = (struct toy_frame){(__u64)&frames[first], (__u64)names[first + 1], first + 2, 0};
  __asm__ volatile("" ::: "memory");
  toy_top = &frames[first + 1];
  native();
  toy_top = outer;
}

__attribute__((noipa)) static void native_leaf(void) {
  if (strcmp(mode, "circle") == 0) frames[0].caller = (__u64)&frames[3];
  if (strcmp(mode, "spin") != 0 && write(STDOUT_FILENO, "\n", 1) == 1) pause();
  while (clock() < CLOCKS_PER_SEC / 2) {
    for (volatile int i = 0; i < 100000; i++) {
    }
  }
}

__attribute__((noipa)) static void native_sort(void) { toy_eval(2, native_leaf); }

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  mode = argv[1];
  toy_eval(0, native_sort);
  return 0;
}
