// wedged FILE: a process whose memory cannot be read. A thread waits on a stack that is mapped from a FUSE
// file, and the file's server, another thread, never answers for one page of that stack. The mount, over
// FILE, is private.
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/programs/threads.h"

#define PAGE 4096UL
#define STACK_SIZE (32 * PAGE)
#define WITHHELD (STACK_SIZE - 4 * PAGE)  // Inside the array of wedged(), which nothing touches.

static int device;

static void reply(uint64_t request, int error, const void* body, size_t size) {
  struct fuse_out_header header = {sizeof(header) + size, -error, request};
  const struct iovec parts[] = {{&header, sizeof(header)}, {(void*)body, size}};
  check(writev(device, parts, 2) > 0);
}

// The root of the file system is the file.
static void serve(void) {
  static const char zeros[STACK_SIZE];
  static struct {
    struct fuse_in_header header;
    struct fuse_read_in read;
    char rest[FUSE_MIN_READ_BUFFER];
  } request;
  while (read(device, &request, sizeof(request)) > 0) {
    const uint64_t id = request.header.unique;
    const uint32_t operation = request.header.opcode;
    if (operation == FUSE_INIT) {
      const struct fuse_init_out init = {.major = 7, .minor = 31, .max_readahead = 0, .max_write = PAGE};
      reply(id, 0, &init, sizeof(init));
    } else if (operation == FUSE_GETATTR) {
      const struct fuse_attr_out file = {.attr_valid = 3600,
                                         .attr = {.ino = 1, .size = STACK_SIZE, .mode = S_IFREG | 0600}};
      reply(id, 0, &file, sizeof(file));
    } else if (operation == FUSE_READ) {
      if (request.read.offset != WITHHELD) reply(id, 0, zeros, request.read.size);
    } else if (operation != FUSE_INTERRUPT) {
      reply(id, ENOSYS, NULL, 0);
    }
  }
}

NOINLINE void wedged(void) {
  char untouched[8 * PAGE];
  __asm__ volatile("" : : "r"(untouched) : "memory");
  report("ready", 1);
  pause();
}

int main(int argc, char** argv) {
  check(argc == 2 && unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
  device = open("/dev/fuse", O_RDWR);
  char* options = NULL;
  check(asprintf(&options, "fd=%d,rootmode=100000,user_id=0,group_id=0", device) > 0);
  check(mount("wedged", argv[1], "fuse", 0, options) == 0);
  start_thread("server", serve);

  const int file = open(argv[1], O_RDONLY);
  struct stat status;
  check(fstat(file, &status) == 0);
  void* stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
  check(stack != MAP_FAILED && madvise(stack, STACK_SIZE, MADV_RANDOM) == 0 && close(file) == 0);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
  makecontext(&context, wedged, 0);
  return setcontext(&context);
}
