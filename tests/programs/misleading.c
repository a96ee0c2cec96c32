// misleading CASE MILLISECONDS: spends that much CPU time below a frame that leads a walk astray without
// stopping it.
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/programs/workload.h"

#define ROUNDS 1000000
#define FUNCTION(name, body)                                                                                 \
  ".text\n.type " name ",%function\n" name ":\n.cfi_startproc\n" body ".cfi_endproc\n.size " name ",.-" name \
  "\n"

// These call `function`. The rule of the first finds a return address of 0, and the second claims to have no
// caller. The third runs it as a coroutine does: on another stack, which a return address of 0 ends.
void wrong_rule(void (*function)(void));
void claims_root(void (*function)(void));
void on_other_stack(void (*function)(void), void* top);

#ifdef __aarch64__
__asm__(
    FUNCTION("wrong_rule",
             "stp x30, xzr, [sp, #-16]!\n.cfi_def_cfa_offset 16\n.cfi_offset 30, -8\n"
             "blr x0\nldr x30, [sp], #16\nret\n")
        FUNCTION("claims_root", ".cfi_undefined 30\nstr x30, [sp, #-16]!\nblr x0\nldr x30, [sp], #16\nret\n")
            FUNCTION(
                "on_other_stack",
                "mov x2, sp\nmov sp, x1\nstp x2, x30, [sp, #-32]!\nstr xzr, [sp, #24]\n"
                ".cfi_def_cfa_offset 32\n.cfi_offset 30, -8\nblr x0\nldp x2, x30, [sp]\nmov sp, x2\nret\n"));

// At 0, a loop without a frame record: subs x0, x0, #1; b.ne 0; ret. At FRAMED, code with one that calls it:
// stp x29, x30, [sp, #-16]!; mov x29, sp; bl 0; ldp x29, x30, [sp], #16; ret.
static const uint32_t code[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0, 0xa9bf7bfd,
                                0x910003fd, 0x97fffffb, 0xa8c17bfd, 0xd65f03c0};
#define FRAMED 12
#else
void endless_rule(void (*function)(void));  // Its rule makes it its own caller.

__asm__(FUNCTION("wrong_rule", "push $0\ncall *%rdi\npop %rax\nret\n")
            FUNCTION("endless_rule", "push %rax\n.cfi_def_cfa_offset 0\ncall *%rdi\npop %rax\nret\n")
                FUNCTION("claims_root", ".cfi_undefined rip\npush %rax\ncall *%rdi\npop %rax\nret\n")
                    FUNCTION("on_other_stack",
                             "xchg %rsi, %rsp\npush %rsi\npush $0\ncall *%rdi\npop %rax\npop %rsp\nret\n"));

// At 0, a loop without a frame record: dec %rdi; jnz 0; ret. At FRAMED, code with one that calls it:
// push %rbp; mov %rsp,%rbp; call 0; pop %rbp; ret.
static const unsigned char code[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3, 0x55, 0x48, 0x89,
                                     0xe5, 0xe8, 0xf1, 0xff, 0xff, 0xff, 0x5d, 0xc3};
#define FRAMED 6
#endif

static int64_t duration;

NOINLINE void work(void) { burn(duration); }

NOINLINE void* in_thread(void* unused) {
  wrong_rule(work);
  return unused;
}

// The frame pointer is this function's, so a step from the loop passes over its caller.
NOINLINE void run_generated_code(size_t start) {
  char* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  check(page != MAP_FAILED);
  memcpy(page, code, sizeof(code));
  __builtin___clear_cache(page, page + sizeof(code));
  __asm__ volatile("" : : "r"(__builtin_frame_address(0)));
  const int64_t end = cpu_time() + duration;
  while (cpu_time() < end) ((void (*)(long))(page + start))(ROUNDS);
}

int main(int argc, char** argv) {
  static _Alignas(16) char other_stack[1 << 16];
  pthread_t thread;
  duration = number_argument(argc, argv, 2) * MILLISECONDS;
  const char* name = argv[1];
  if (strcmp(name, "wrong_rule") == 0) wrong_rule(work);
  if (strcmp(name, "claims_root") == 0) claims_root(work);
#ifdef __x86_64__
  if (strcmp(name, "endless_rule") == 0) endless_rule(work);
#endif
  if (strcmp(name, "coroutine") == 0) on_other_stack(work, other_stack + sizeof(other_stack));
  if (strcmp(name, "thread") == 0 && pthread_create(&thread, NULL, in_thread, NULL) == 0)
    pthread_join(thread, NULL);
  if (strcmp(name, "frameless") == 0) run_generated_code(0);
  if (strcmp(name, "frameless_callee") == 0) run_generated_code(FRAMED);
  return 0;
}
