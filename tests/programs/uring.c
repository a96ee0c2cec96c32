// uring FIFO: a worker thread of io_uring opens the FIFO, and is blocked until this thread opens its other
// end. That takes half a second. Reports whether io_uring is allowed here.
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/programs/threads.h"

int main(int argc, char** argv) {
  check(argc == 2 && mkfifo(argv[1], 0600) == 0);
  struct io_uring_params layout = {};
  const int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
  if (ring < 0) {
    report("allowed", 0);
    return 0;
  }
  char* queue = mmap(NULL, layout.sq_off.array + sizeof(unsigned), PROT_READ | PROT_WRITE, MAP_SHARED, ring,
                     IORING_OFF_SQ_RING);
  struct io_uring_sqe* request =
      mmap(NULL, sizeof(*request), PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
  check(queue != MAP_FAILED && request != MAP_FAILED);
  *request = (struct io_uring_sqe){
      .opcode = IORING_OP_OPENAT, .flags = IOSQE_ASYNC, .fd = AT_FDCWD, .addr = (uintptr_t)argv[1]};
  *(unsigned*)(queue + layout.sq_off.tail) = 1;
  check(syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0) == 1);
  usleep(500000);
  check(open(argv[1], O_WRONLY) >= 0);
  check(syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 0);
  report("allowed", 1);
  return 0;
}
