// Needs no C library, so it builds for 32-bit x86 wherever gcc does.
static volatile int count;

static inline __attribute__((always_inline)) void inlined(void) {
  for (int i = 0; i < 200000000; i++) count++;
}

__attribute__((noinline)) void leaf(void) { inlined(); }

void _start(void) {  // NOLINT
  leaf();
  __asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}
