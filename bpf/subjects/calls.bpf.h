// The system call that a waiting thread is in, and what that call holds.
//
// The registers say which descriptor the thread asked for, but another thread may have closed it since. What
// the call really works on is in its frames on the kernel stack, which can be read while the thread sleeps,
// unlike its user memory.
#pragma once

#include <asm/unistd.h>
#include <linux/errno.h>

#include "bpf/state.bpf.h"
#include "bpf/subjects/kernel_types.h"

#define FILE_TYPE_MASK 0170000
#define SOCKET_FILE 0140000

enum call_kind {
  CALL_OTHER,
  CALL_ON_DESCRIPTOR,  // Its first argument.
  CALL_CONNECT,
  CALL_SENDFILE,
  CALL_SPLICE,
  CALL_MSYNC,
  CALL_POLL,  // Or select.
  CALL_EPOLL,
  CALL_NONE,  // The thread came into the kernel by a fault or an interrupt.
};

__noinline int kind_of_call(long number) {
  switch (number) {
    case __NR_read:
    case __NR_readv:
    case __NR_pread64:
    case __NR_preadv:
    case __NR_preadv2:
    case __NR_readahead:
    case __NR_write:
    case __NR_writev:
    case __NR_pwrite64:
    case __NR_pwritev:
    case __NR_pwritev2:
    case __NR_fsync:
    case __NR_fdatasync:
    case __NR_sync_file_range:
    case __NR_syncfs:
    case __NR_fallocate:
    case __NR_ftruncate:
    case __NR_getdents64:
    case __NR_flock:
    case __NR_fcntl:
    case __NR_ioctl:
    case __NR_recvfrom:
    case __NR_recvmsg:
    case __NR_recvmmsg:
    case __NR_sendto:
    case __NR_sendmsg:
    case __NR_sendmmsg:
      return CALL_ON_DESCRIPTOR;
    case __NR_connect:
      return CALL_CONNECT;
    case __NR_sendfile:
      return CALL_SENDFILE;
    case __NR_splice:
      return CALL_SPLICE;
    case __NR_msync:
      return CALL_MSYNC;
#ifndef WICK_ARM64
    case __NR_poll:
    case __NR_select:
#endif
    case __NR_ppoll:
    case __NR_pselect6:
    case __NR_restart_syscall:  // Perhaps of a poll.
      return CALL_POLL;
#ifndef WICK_ARM64
    case __NR_epoll_wait:
#endif
    case __NR_epoll_pwait:
    case __NR_epoll_pwait2:
      return CALL_EPOLL;
    default:
      return number < 0 ? CALL_NONE : CALL_OTHER;
  }
}

static __always_inline struct task_struct___subject* waiting_task(const struct scratch* s) {
  return (struct task_struct___subject*)s->task;
}

// A thread can also wait after its call has returned, as when a signal stops it.
#ifdef WICK_ARM64

static __always_inline long call_number(const struct saved_registers* saved) { return saved->system_call; }

static __always_inline bool has_returned(const struct saved_registers* saved) {
  return saved->x[0] != saved->orig_x0;
}

static __always_inline __u64 call_argument(const struct saved_registers* saved, const int index) {
  return index == 0 ? saved->orig_x0 : saved->x[index];
}

static __always_inline __u64 stack_pointer_at_switch(const struct scratch* s) {
  return BPF_CORE_READ(waiting_task(s), thread.cpu_context.sp);
}

#else

static __always_inline long call_number(const struct saved_registers* saved) { return (int)saved->orig_ax; }

static __always_inline bool has_returned(const struct saved_registers* saved) {
  return (long)saved->ax != -ENOSYS;
}

static __always_inline __u64 call_argument(const struct saved_registers* saved, const int index) {
  return index == 0 ? saved->di : index == 1 ? saved->si : saved->dx;
}

static __always_inline __u64 stack_pointer_at_switch(const struct scratch* s) {
  return BPF_CORE_READ(waiting_task(s), thread.sp);
}

#endif

// Copies the frames between the scheduler's and the saved registers.
static __always_inline bool copy_call_frames(struct scratch* s) {
  struct subject_search* search = &s->subject;
  const __u64 size = below((search->top - stack_pointer_at_switch(s)) / 8, CALL_WORDS + 1);
  search->size = size;
  return bpf_probe_read_kernel(search->words, size * 8, (void*)(search->top - size * 8)) == 0;
}

// Step 0 is the outermost word.
static __always_inline __u64 call_word(const struct scratch* s, __u64 step) {
  return s->subject.words[(s->subject.size - 1 - step) % CALL_WORDS];
}

static __always_inline __u64 address_of_call_word(const struct scratch* s, __u64 step) {
  return s->subject.top - (step + 1) * 8;
}

// Returns what `look` has put into s->subject.found, or 0.
static __always_inline __u64 search_call_frames(struct scratch* s, void* look) {
  struct loop loop = {s};
  s->subject.found = 0;
  bpf_loop(s->subject.size, look, &loop, 0);
  return s->subject.found;
}

static long look_for_pointer(__u64 step, struct loop* loop) {
  struct scratch* s = loop->s;
  const __u64 flags_of_struct_fd = 3;
  if ((call_word(s, step) & ~flags_of_struct_fd) != s->subject.wanted) return LOOP_CONTINUE;
  s->subject.found = 1;
  return LOOP_BREAK;
}

__noinline int call_holds(struct scratch* s, __u64 pointer) {
  if (!s || !pointer) return 0;
  s->subject.wanted = pointer;
  return search_call_frames(s, look_for_pointer) != 0;
}

static __always_inline __u64 private_data_of(__u64 file) {
  return (__u64)BPF_CORE_READ((struct file___subject*)file, private_data);
}

static __always_inline bool is_socket(__u64 file) {
  const struct inode___subject* inode = (void*)BPF_CORE_READ((struct file*)file, f_inode);
  return (BPF_CORE_READ(inode, i_mode) & FILE_TYPE_MASK) == SOCKET_FILE;
}

static __always_inline __u64 file_at(const struct scratch* s, __u32 descriptor) {
  const struct fdtable* table = BPF_CORE_READ(waiting_task(s), files, fdt);
  __u64 file = 0;
  if (descriptor < BPF_CORE_READ(table, max_fds))
    bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + descriptor);
  return file;
}

// The struct file of a descriptor, if that is still the one that the call has. Some calls keep only its
// socket.
__noinline __u64 held_file(struct scratch* s, __u32 descriptor) {
  const __u64 file = s ? file_at(s, descriptor) : 0;
  if (!file) return 0;
  return (is_socket(file) && call_holds(s, private_data_of(file))) || call_holds(s, file) ? file : 0;
}
