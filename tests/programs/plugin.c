// Built twice, as the variants `first` and `second`. Their code lies at the same offsets, but their frames
// differ in size, so the unwind table of one misleads in the other.
#include "tests/programs/workload.h"

#define JOIN_WORDS(left, right) left##_##right
#define JOIN(left, right) JOIN_WORDS(left, right)

enum { first_frame = 200, second_frame = 400 };  // On arm64 a larger one takes more instructions.

static NOINLINE void JOIN(VARIANT, work)(void) {
  char frame[JOIN(VARIANT, frame)];
  __asm__ volatile("" : : "r"(frame) : "memory");
  burn(1500 * MICROSECONDS);
}

void plugin_entry(void) { JOIN(VARIANT, work)(); }
