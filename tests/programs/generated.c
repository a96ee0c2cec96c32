// generated STEP...: a small JIT compiler. It has one piece of code, always at the same address.
//
//   name=NAME   appends a line for the code to its perf map      half=NAME   likewise, without the line's end
//   run=MS      spends CPU time below the code                   sleep=MS    sleeps below the code
//   thread      leaves the other steps to a second thread, and ends the first
//   dump=NAME   lists the code in a jitdump, at made_up.src:42   await=FILE  sleeps until the file is there
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/programs/workload.h"

#define ADDRESS 0x7100000000UL
#define CODE_SIZE 0x20

static int64_t amount;

NOINLINE void work(void) { burn(amount * MILLISECONDS); }
NOINLINE void rest(void) { usleep(amount * 1000); }

NOINLINE void enter(void (*callee)(void)) {
  ((void (*)(void (*)(void)))ADDRESS)(callee);  // NOLINT(performance-no-int-to-ptr)
}

static void describe(const char* name, const char* end) {
  char* path = NULL;
  check(asprintf(&path, "/tmp/perf-%d.map", getpid()) > 0);
  const int map = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  check(dprintf(map, "%lx %x %s%s", ADDRESS, CODE_SIZE, name, end) > 0 && close(map) == 0);
  free(path);
}

// The file's header, a record of lines, and the load of the code that they belong to.
static void dump(const char* name) {
  const char source[16] = "made_up.src";
  const size_t name_size = strlen(name) + 1;
  const uint32_t low = (uint32_t)ADDRESS;
  const uint32_t high = ADDRESS >> 32;
  const uint32_t pid = getpid();
  const uint32_t header[10] = {0x4A695444, 1, sizeof(header), 0, 0, pid};
  const uint32_t lines[12] = {2, sizeof(lines) + sizeof(source), 0, 0, low, high, 1, 0, low, high, 42};
  const uint32_t load[14] = {
      0, sizeof(load) + name_size + CODE_SIZE, 0, 0, pid, pid, low, high, low, high, CODE_SIZE};
  char* path = NULL;
  check(asprintf(&path, "/tmp/jit-%u.dump", pid) > 0);
  const int file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
  free(path);
  const struct iovec parts[] = {
      {(void*)header, sizeof(header)}, {(void*)lines, sizeof(lines)},
      {(void*)source, sizeof(source)}, {(void*)load, sizeof(load)},
      {(void*)name, name_size},        {(void*)ADDRESS, CODE_SIZE}};  // NOLINT(*-int-to-ptr)
  check(writev(file, parts, sizeof(parts) / sizeof(*parts)) > 0);
  // A profiler finds the file among the mappings.
  check(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0) != MAP_FAILED && close(file) == 0);
}

static void* take_steps(void* first) {
  for (char** step = first; *step != NULL; step++) {
    const char* value = strchr(*step, '=');
    if (value++ == NULL) {
      pthread_t thread;
      check(pthread_create(&thread, NULL, take_steps, (void*)(step + 1)) == 0);
      pthread_exit(NULL);
    }
    amount = strtoll(value, NULL, 10);
    if (strncmp(*step, "name", 4) == 0) describe(value, "\n");
    if (strncmp(*step, "half", 4) == 0) describe(value, "");
    if (strncmp(*step, "dump", 4) == 0) dump(value);
    if (strncmp(*step, "run", 3) == 0) enter(work);
    if (strncmp(*step, "sleep", 5) == 0) enter(rest);
    while (strncmp(*step, "await", 5) == 0 && access(value, F_OK) != 0) usleep(50000);
  }
  return NULL;
}

int main(int argc, char** argv) {
#ifdef __aarch64__
  // stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret
  const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
  // push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
  const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#endif
  // The mapping lies across a multiple of 4 GiB.
  const size_t half = 1 << 16;
  char* start =
      mmap((char*)ADDRESS - half, 2 * half, PROT_READ | PROT_WRITE | PROT_EXEC,  // NOLINT(*-int-to-ptr)
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  check(argc > 1 && start != MAP_FAILED);
  memcpy(start + half, code, sizeof(code));
  __builtin___clear_cache(start + half, start + half + sizeof(code));
  take_steps((void*)(argv + 1));
  return 0;
}
