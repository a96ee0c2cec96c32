#include "daemon/window/kernel_frames.h"

#include <algorithm>
#include <initializer_list>

namespace wick {
namespace {

using Prefixes = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view name, Prefixes prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// Kernels differ in how many underscores a helper has, and a system call's name starts with the architecture.
std::string_view bare(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  if (starts_with_any(name, {"x64_sys_", "arm64_sys_"})) name.remove_prefix(name.find('_') + 1);
  return name;
}

// The position of the first name with one of the prefixes, or the number of names.
size_t position_of(FunctionNames names, Prefixes prefixes) {
  return std::ranges::find_if(names,
                              [&](std::string_view name) { return starts_with_any(bare(name), prefixes); }) -
         names.begin();
}

bool has(FunctionNames names, Prefixes prefixes) { return position_of(names, prefixes) < names.size(); }

// The function that `callers` called, without a common ending.
std::string_view callee_of(FunctionNames names, Prefixes callers) {
  const size_t caller = position_of(names, callers);
  if (caller == 0 || caller == names.size()) return {};
  std::string_view name = names[caller - 1];
  if (name.find("wake_up") != std::string_view::npos) return {};  // The handler ended in a tail call.
  for (const std::string_view ending : {"_action", "_done_softirq"}) {
    if (name.ends_with(ending)) name.remove_suffix(ending.size());
  }
  return name;
}

}  // namespace

size_t hook_frames(FunctionNames names) {
  // The program's own frames may have no name, so look for the last frame of the tracing code.
  constexpr size_t kDeepestHook = 8;
  for (size_t count = std::min(names.size(), kDeepestHook); count > 0; --count) {
    if (starts_with_any(bare(names[count - 1]), {"bpf_prog_", "bpf_trace_", "traceiter_", "arch_rethook_"}))
      return count;
  }
  return 0;
}

size_t scheduler_frames(FunctionNames names) {
  size_t count = hook_frames(names);
  while (count + 1 < names.size() && (bare(names[count]) == "schedule" ||
                                      names[count] == "finish_task_switch" || names[count] == "__switch_to"))
    ++count;
  return count;
}

// Each test hides those below it: a page fault may read a disk, and a read from a disk may take a lock.
std::string_view wait_reason(FunctionNames names, bool waits_for_io) {
  if (has(names, {"handle_mm_fault", "asm_exc_page_fault", "do_mem_abort"})) return "page_fault";
  const bool in_poll =
      has(names, {"ep_poll", "do_epoll_wait", "do_select", "core_sys_select", "do_poll", "do_sys_poll",
                  "io_cqring_wait", "do_sys_io_uring_enter", "do_io_getevents"});
  if (in_poll) return "poll";
  if (waits_for_io || has(names, {"io_schedule", "folio_wait", "submit_bio_wait", "balance_dirty_pages",
                                  "do_fsync", "vfs_fsync", "sys_fsync", "sys_fdatasync", "ksys_sync",
                                  "sync_filesystem", "jbd2_log_wait_commit", "xlog_wait"})) {
    return "disk";
  }
  if (has(names, {"futex_wait", "futex_do_wait", "futex_lock_pi", "do_futex", "mutex_lock", "rt_mutex_",
                  "rwsem_down", "down_read", "down_write", "percpu_down_", "do_semtimedop",
                  "locks_lock_inode_wait", "fcntl_setlk", "do_lock_file_wait", "do_sys_flock"})) {
    return "lock";
  }
  if (has(names, {"pipe_read", "pipe_write", "pipe_wait", "anon_pipe_", "fifo_"})) return "pipe";
  if (has(names,
          {"sock_", "sk_wait_", "sk_stream_wait", "skb_wait", "unix_stream_", "unix_dgram_", "unix_accept",
           "inet_", "tcp_", "udp_", "sys_accept", "sys_connect", "sys_recv", "sys_send", "rpc_wait"})) {
    return "network";
  }
  if (has(names, {"do_wait", "kernel_wait", "wait_for_vfork_done", "kernel_clone"})) return "child";
  if (has(names, {"do_nanosleep", "hrtimer_nanosleep", "common_nsleep", "sys_nanosleep", "msleep",
                  "do_sys_pause", "sys_pause", "sigsuspend", "do_sigtimedwait", "timerfd_read"})) {
    return "sleep";
  }
  return "other";
}

std::optional<Interrupt> interrupt_in(FunctionNames names) {
  const size_t entry = position_of(names, {"asm_sysvec_", "asm_common_interrupt", "asm_fred_entrypoint",
                                           "el1h_64_irq", "el0t_64_irq", "el0t_32_irq"});
  if (entry == names.size()) return std::nullopt;
  const FunctionNames inside = names.first(entry);
  // On the way back to user mode the thread itself is running again, for example to take a signal.
  if (has(inside, {"irqentry_exit", "exit_to_user_mode", "do_syscall_64", "exc_page_fault",
                   "do_notify_resume", "do_el0_svc", "do_mem_abort"}))
    return std::nullopt;

  std::string_view name = callee_of(inside, {"handle_irq_event_percpu"});
  if (name.empty()) name = callee_of(inside, {"handle_softirqs", "do_softirq"});
  if (has(inside, {"hrtimer_wakeup", "hrtimer_run_queues", "run_timer", "call_timer_fn"})) name = "timer";
  if (name.empty()) name = callee_of(inside, {"handle_percpu_devid_irq"});
  if (name.empty()) name = names[entry];
  for (const std::string_view start : {"asm_", "sysvec_"}) {
    if (name.starts_with(start)) name.remove_prefix(start.size());
  }
  return Interrupt{"irq:" + std::string(name), entry + 1};
}

bool is_entry_point(std::string_view name) {
  return name.starts_with("asm_") || (name.starts_with("el1h_64_") && !name.ends_with("_handler"));
}

}  // namespace wick
