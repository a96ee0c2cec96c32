// stalling_mount FILE OPENS PROGRAM ARGUMENT...: runs PROGRAM from a private FUSE mount over FILE. The server
// answers so many opens, and from SIGUSR1 on nothing at all.
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/programs/workload.h"

static int device;
static volatile sig_atomic_t is_stalled;

static void stall(int number) { is_stalled = number; }

static void reply(uint64_t request, int error, const void* body, size_t size) {
  struct fuse_out_header header = {sizeof(header) + size, -error, request};
  const struct iovec parts[] = {{&header, sizeof(header)}, {(void*)body, size}};
  check(writev(device, parts, 2) > 0 || errno == ENOENT);
}

static void serve(const char* bytes, size_t size, int64_t opens) {
  static struct {
    struct fuse_in_header header;
    struct fuse_read_in read;
    char rest[FUSE_MIN_READ_BUFFER];
  } request;
  while (read(device, &request, sizeof(request)) > 0) {
    const uint64_t id = request.header.unique;
    const uint32_t operation = request.header.opcode;
    if (is_stalled || (operation == FUSE_OPEN && opens-- <= 0)) {
      report("unanswered", operation);
    } else if (operation == FUSE_INIT) {
      const struct fuse_init_out init = {.major = 7, .minor = 31, .max_write = 4096};
      reply(id, 0, &init, sizeof(init));
    } else if (operation == FUSE_GETATTR) {
      const struct fuse_attr_out file = {
          .attr = {.ino = 1, .size = size, .mode = S_IFREG | 0755, .nlink = 1}};
      reply(id, 0, &file, sizeof(file));
    } else if (operation == FUSE_OPEN) {
      const struct fuse_open_out opened = {.open_flags = FOPEN_KEEP_CACHE};
      reply(id, 0, &opened, sizeof(opened));
    } else if (operation == FUSE_READ) {
      const size_t left = request.read.offset < size ? size - request.read.offset : 0;
      reply(id, 0, bytes + request.read.offset, left < request.read.size ? left : request.read.size);
    } else if (operation != FUSE_INTERRUPT) {
      reply(id, operation == FUSE_FLUSH || operation == FUSE_RELEASE ? 0 : ENOSYS, NULL, 0);
    }
  }
}

int main(int argc, char** argv) {
  check(argc > 3 && unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
  const int program = open(argv[3], O_RDONLY | O_CLOEXEC);
  const size_t size = lseek(program, 0, SEEK_END);
  const char* bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, program, 0);
  device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
  char* options = NULL;
  check(asprintf(&options, "fd=%d,rootmode=100000,user_id=0,group_id=0,allow_other", device) > 0);
  check(bytes != MAP_FAILED && mount("stalling", argv[1], "fuse", 0, options) == 0);
  if (fork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(device);
    check(execv(argv[1], argv + 3) == 0);
  }
  check(signal(SIGUSR1, stall) != SIG_ERR);
  serve(bytes, size, number_argument(argc, argv, 2));
  return 0;
}
