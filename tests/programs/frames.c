// frames CASE MILLISECONDS [DEPTH]: spends that much CPU time below a kind of frame that is hard to unwind.
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/programs/workload.h"

static int64_t duration;
static volatile sig_atomic_t handled;

NOINLINE void work(void) { burn(duration); }

NOINLINE void handler(int number) {
  work();
  handled = number;
}

NOINLINE void interrupted(void) {
  ualarm(10000, 0);
  while (!handled) spin(100);
}

NOINLINE void in_signal(int flags) {
  static char other_stack[1 << 16];
  const stack_t stack = {.ss_sp = other_stack, .ss_size = sizeof(other_stack)};
  const struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
  sigaltstack(&stack, NULL);
  sigaction(SIGALRM, &action, NULL);
  interrupted();
}

#ifdef __x86_64__
static char* volatile* stub_slot;
static char* stub_target;

static void release_stub(int number) {
  *stub_slot = stub_target;
  handled = number;
}

// Some CPUs take next to no interrupts between a call and the stub's jump. So strlen's stub, which is
// `jmp *slot(%rip)`, jumps to itself until its time is up.
static void hold_stub(void) {
  char* stub = NULL;
  __asm__("lea strlen@PLT(%%rip), %0" : "=r"(stub));
  char* jump = stub;
  while (memcmp(jump, "\xff\x25", 2) != 0) jump++;  // Past any endbr64.
  int32_t distance = 0;
  memcpy(&distance, jump + 2, sizeof(distance));
  char* slot = jump + 6 + distance;
  if (mprotect(slot - (uintptr_t)slot % 4096, 4096, PROT_READ | PROT_WRITE) != 0) abort();
  stub_slot = (char* volatile*)slot;
  stub_target = *stub_slot;
  *stub_slot = stub;
  const struct sigaction action = {.sa_handler = release_stub};
  sigaction(SIGPROF, &action, NULL);
  const int64_t microseconds = duration / MICROSECONDS;
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {microseconds / 1000000, microseconds % 1000000}},
            NULL);
}
#endif

NOINLINE void through_plt(void) {
  static const char* volatile empty = "";
#ifdef __x86_64__
  hold_stub();
#endif
  while (cpu_time() < duration) {
    for (int i = 0; i < 100000; i++) __asm__ volatile("" : : "r"(strlen(empty)));
  }
}

NOINLINE void in_vdso(void) {
  const int64_t end = cpu_time() + 2 * duration;
  while (cpu_time() < end) {
    for (int i = 0; i < 1000; i++) read_clock(CLOCK_MONOTONIC);
  }
}

// An over-aligned variable beside one of variable length makes gcc keep the CFA in memory.
NOINLINE void realigned(size_t size) {
  _Alignas(256) char aligned[256];
  char variable[size];
  __asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
  work();
}

// Never touched, so the stack has pages that cannot be read.
NOINLINE void large_frame(void) {
  char buffer[100000];
  __asm__ volatile("" : : "r"(buffer) : "memory");
  work();
}

NOINLINE void recurse(int depth) {  // NOLINT(misc-no-recursion)
  if (depth > 1) {
    recurse(depth - 1);
  } else {
    work();
  }
}

NOINLINE void work_and_fault(void) {
  volatile char* page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (const int64_t end = cpu_time() + duration; cpu_time() < end; madvise((void*)page, 1, MADV_DONTNEED)) {
    spin(30000);
    *page = 1;
  }
}

// A walk has to copy from the stack anew for each of these frames.
NOINLINE void recurse_widely(int depth) {  // NOLINT(misc-no-recursion)
  char buffer[1024];
  __asm__ volatile("" : : "r"(buffer) : "memory");
  if (depth > 1) {
    recurse_widely(depth - 1);
  } else {
    work_and_fault();
  }
}

NOINLINE void* thread_main(void* unused) {
  work();
  return unused;
}

NOINLINE void in_thread(int leave_first) {
  pthread_t thread;
  pthread_create(&thread, NULL, thread_main, NULL);
  if (leave_first) pthread_exit(NULL);
  pthread_join(thread, NULL);
}

NOINLINE void in_child(void) {
  if (fork() == 0) {
    work();
    _exit(0);
  }
  wait(NULL);
}

NOINLINE void through_generated_code(void) {
#ifdef __aarch64__
  // stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret
  const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
  // push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
  const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#endif
  void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof(code));
  __builtin___clear_cache(page, (char*)page + sizeof(code));
  ((void (*)(void (*)(void)))page)(work);
}

// Alternate protections keep the kernel from merging them.
NOINLINE void among_many_mappings(void) {
  for (int i = 0; i < 60000; i++) {
    if (mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
      abort();
  }
  work();
}

NOINLINE void fiber_main(void) { work(); }

// The fiber's stack lies within the thread's.
NOINLINE void in_fiber(void) {
  char stack[1 << 16];
  ucontext_t home;
  ucontext_t fiber;
  check(getcontext(&fiber) == 0);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
  fiber.uc_link = &home;
  makecontext(&fiber, fiber_main, 0);
  check(swapcontext(&home, &fiber) == 0);
}

// As a loader for huge pages does, it puts an anonymous copy in the place of the program's code.
static int move_code(struct dl_phdr_info* program, size_t size, void* unused) {
  (void)size;
  (void)unused;
  const ElfW(Phdr)* code = program->dlpi_phdr;
  while (code->p_type != PT_LOAD || !(code->p_flags & PF_X)) code++;
  const size_t lead = code->p_vaddr % getpagesize();
  char* start = (char*)program->dlpi_addr + code->p_vaddr - lead;
  const size_t length = lead + code->p_memsz;
  char* copy = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  check(copy != MAP_FAILED);
  memcpy(copy, start, length);
  check(mprotect(copy, length, PROT_READ | PROT_EXEC) == 0);
  check(mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
  return 1;
}

int main(int argc, char** argv) {
  duration = number_argument(argc, argv, 2) * MILLISECONDS;
  const char* name = argv[1];
  if (strcmp(name, "signal") == 0) in_signal(0);
  if (strcmp(name, "signal_stack") == 0) in_signal(SA_ONSTACK);
  if (strcmp(name, "plt") == 0) through_plt();
  if (strcmp(name, "vdso") == 0) in_vdso();
  if (strcmp(name, "realigned") == 0) realigned(strlen(name));
  if (strcmp(name, "large_frame") == 0) large_frame();
  if (strcmp(name, "recurse") == 0) recurse((int)number_argument(argc, argv, 3));
  if (strcmp(name, "recurse_widely") == 0) recurse_widely((int)number_argument(argc, argv, 3));
  if (strcmp(name, "thread") == 0) in_thread(0);
  if (strcmp(name, "orphaned_thread") == 0) in_thread(1);
  if (strcmp(name, "fork") == 0) in_child();
  if (strcmp(name, "generated") == 0) through_generated_code();
  if (strcmp(name, "many_mappings") == 0) among_many_mappings();
  if (strcmp(name, "fiber") == 0) in_fiber();
  if (strcmp(name, "moved") == 0 && dl_iterate_phdr(move_code, NULL)) in_child();
  if (strcmp(name, "deleted") == 0 && unlink(argv[0]) == 0) work();
  return 0;
}
