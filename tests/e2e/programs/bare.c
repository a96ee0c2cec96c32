// For 32-bit x86. It needs no C library, so it builds wherever gcc does.
#define NOINLINE __attribute__((noipa))

enum { EXIT = 1, GET_PID = 20, KILL = 37, SIGNAL = 48, SLEEP = 162, USER_SIGNAL = 10, AT_SYSINFO = 32 };

static volatile int count;
static long vdso_entry;

static inline __attribute__((always_inline)) long system_call(long number, long first, long second) {
  __asm__ volatile("call *%1" : "+a"(number) : "m"(vdso_entry), "b"(first), "c"(second) : "memory");
  return number;
}

static inline __attribute__((always_inline)) void inlined(void) {
  for (int i = 0; i < 200000000; i++) count++;
}

NOINLINE void leaf(void) { inlined(); }

// An over-aligned variable beside one of variable length makes gcc keep the CFA in memory.
NOINLINE void handler(int number) {
  _Alignas(256) char aligned[256];
  char variable[number];
  __asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
  leaf();
}

NOINLINE void naps(void) { system_call(SLEEP, (long)(const long[]){0, 200000000}, 0); }

NOINLINE void interrupted(void) { system_call(KILL, system_call(GET_PID, 0, 0), USER_SIGNAL); }

NOINLINE void run(const long* arguments) {
  const long* entry = arguments + 1 + arguments[0] + 1;
  while (*entry++ != 0) continue;  // Past the environment.
  while (entry[0] != AT_SYSINFO) entry += 2;
  vdso_entry = entry[1];
  naps();
  system_call(SIGNAL, USER_SIGNAL, (long)handler);
  interrupted();
  system_call(EXIT, 0, 0);
}

__asm__(
    ".globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined eip;"
    "push %esp; call run; .cfi_endproc; .size _start, . - _start");
