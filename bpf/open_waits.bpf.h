// Stalls that are still open, for a window's end, a query or the journal. An iterator that never sleeps scans
// every thread.
//
// If a thread's records do not fit into the iterator's buffer, the kernel drops them and runs the program
// again, so a run changes state only once its output is in.
#pragma once

#include "bpf/waits.bpf.h"

// A process with 10,000 threads has 20,000 mappings for their stacks.
#define MAX_MAPPING_STEPS_IN_SCAN 32768

// The scan in which a process's mappings were last listed.
struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, __u32);
} listed_processes SEC(".maps");

static __always_inline bool write_process(struct seq_file* output, struct scratch* s) {
  s->copy.count = 0;
  list_mappings(s, MAX_MAPPING_STEPS_IN_SCAN);
  const __u64 count = below(s->copy.count, WICK_MAX_COPIED_MAPPINGS + 1);
  const struct wick_process_record record = {WICK_SCAN_PROCESS, s->key.pid, count};
  return bpf_seq_write(output, &record, sizeof(record)) == 0 &&
         bpf_seq_write(output, s->copy.mappings, count * sizeof(struct wick_mapping)) == 0;
}

static __always_inline void describe_wait(struct seq_file* output, struct scratch* s,
                                          struct task_struct* task, struct thread* thread, __u64 wait) {
  struct wick_wait_record* record = &s->open_wait;
  record->type = WICK_SCAN_WAIT;
  record->pid = s->key.pid;
  record->tid = s->key.tid;
  record->wait = wait;
  record->innermost_tid = innermost_tid(task);
  record->thread_pointer = thread_pointer_of(task);
  __builtin_memcpy(&record->thread, s->key.thread, sizeof(record->thread));
  record->end = WICK_END_ROOT;
  __u32* listed = NULL;
  if (has_user_stack(task)) {
    bpf_probe_read_kernel(&s->saved, sizeof(s->saved), (void*)bpf_task_pt_regs(task));
    begin_walk(&s->walk, &s->saved);
    record->walk = s->walk;
    record->mutex = awaited_mutex(task);
    record->stack_top = find_stack_top(s);
    find_own_stack(s);
    record->own_stack = s->copy.own_stack;
    record->end = is_32_bit(&s->saved) && !WICK_WALKS_32_BIT ? WICK_END_32_BIT : WICK_END_NOT_YET;
    listed =
        bpf_task_storage_get(&listed_processes, task->group_leader, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if ((!listed || *listed != control.scan_serial) && !write_process(output, s)) return;
  }
  const long size = bpf_get_task_stack(task, s->stack.frames, WICK_MAX_KERNEL_FRAMES * sizeof(__u64), 0);
  const __u64 depth = below(size > 0 ? (__u64)size / 8 : 0, WICK_MAX_KERNEL_FRAMES + 1);
  record->kernel_depth = depth;
  if (bpf_seq_write(output, record, sizeof(*record)) || bpf_seq_write(output, s->stack.frames, depth * 8))
    return;
  if (listed) *listed = control.scan_serial;
  thread->described = wait;
}

// A thread's wait as a scan finds it. Only the hooks may change the thread's record of it.
struct open_wait {
  __u64 credited;  // Read first. If it still holds at the end, no hook has ended this part meanwhile.
  __u64 left;      // 0 if it is running.
  __u64 began;     // Of the part that it is in.
  bool is_runnable;
  bool is_resting;
};

static __always_inline struct open_wait open_wait_of(const volatile struct thread* thread,
                                                     struct task_struct* task, __u64 now) {
  struct open_wait wait = {.credited = thread->credited};
  if (is_on_cpu(task) || !has_left_once((const struct thread*)thread, task)) return wait;
  wait.began = wait.left = thread->left;
  if (wait.left) {
    const __u64 runnable = thread->runnable;
    wait.is_runnable = runnable != 0;
    wait.is_resting = thread->is_resting;
    if (runnable) wait.began = runnable;
  } else {
    wait.began = wait.left = time_left((const struct thread*)thread, task);
    wait.is_runnable = left_runnable((const struct thread*)thread, task);
  }
  if (!wait.is_runnable) wait.is_resting = is_rest(task->__state, now - wait.left);
  return wait;
}

// Reports the time up to `now` of what `counted` has accounted for up to `from`, and credits it if the scan
// does.
static __always_inline bool report(struct seq_file* output, struct scratch* s, __u64 wait, __u64* counted,
                                   __u64 from, __u64 now) {
  const __u64 until = control.scan == WICK_SCAN_CREDIT ? now : from;
  if (__sync_val_compare_and_swap(counted, from, until) != from) return false;
  s->key.flags |= WICK_ONGOING;
  s->open_count.type = WICK_SCAN_COUNT;
  s->open_count.wait = wait;
  s->open_count.nanoseconds = s->count.amount;
  s->open_count.key = s->key;
  s->open_count.stall = s->stall;
  if (bpf_seq_write(output, &s->open_count, sizeof(s->open_count)) == 0) return true;
  __sync_val_compare_and_swap(counted, until, from);
  return false;
}

static __always_inline void report_wait(struct seq_file* output, struct scratch* s, struct thread* thread,
                                        struct task_struct* task, const struct open_wait* wait, __u64 now) {
  const __u64 from = wait->credited > wait->began ? wait->credited : wait->began;
  const __u64 length = now - wait->began;
  if (now <= from) return;
  const bool is_crowded = thread->described != wait->left && thread->crowded == wait->left;
  if (is_crowded) {
    s->key.flags |= WICK_THINNED;
  } else if (wait->is_runnable) {
    // The sleep before this would have been recorded at its resumption.
    if (control.is_last_scan && thread->left && thread->blocked.weight) count_loss(WICK_LOST_RESUMES, 1);
    const bool is_limited = (thread->left && (thread->flags & WICK_THROTTLED)) || is_throttled(task);
    describe_runqueue(s, task, s->key.flags | (is_limited ? WICK_THROTTLED : 0), cpu_of(task), now - from);
  } else {
    if (BPF_CORE_READ_BITFIELD(task, in_iowait)) s->key.flags |= WICK_WAITS_FOR_IO;
    note_subject(s, task);
  }
  set_wait(s, wait->is_runnable ? WICK_KIND_RUNQUEUE : WICK_KIND_BLOCKED, now - from, length, now);
  if (length >= control.stall) set_stall(s, length, now, thread->open_place);
  if (report(output, s, wait->left, &thread->credited, wait->credited, now) && !is_crowded &&
      control.scan == WICK_SCAN_CREDIT)
    thread->is_listed = true;
}

// A run that has ended would otherwise be told only when its thread wakes again.
static __always_inline void report_run(struct seq_file* output, struct scratch* s, struct thread* thread,
                                       __u64 began, const struct open_wait* wait, __u64 now) {
  if (wait->is_resting) {
    const struct wait_part run = claim_run(thread, began, wait->left);
    set_overrun(s, &run);
    if (run.weight) add_stall(s);
    return;
  }
  const __u64 counted = thread->run_counted;
  const struct wait_part run = {now - (counted > began ? counted : began), now - began, now};
  set_overrun(s, &run);
  if (*(volatile __u64*)&thread->run_began == began) report(output, s, 0, &thread->run_counted, counted, now);
}

static __always_inline bool has_overrun(const struct thread* thread, struct task_struct* task, __u64 began,
                                        const struct open_wait* wait, __u64 now) {
  const __u64 end = wait->is_resting ? wait->left : now;
  return thread->run_counted < end && normally_rests(thread) && is_long_run(thread, task, began, end);
}

// A wait that is shorter than a stall is left to the hooks, which pick among those without bias.
static __always_inline bool wants_description(struct thread* thread, struct task_struct* task,
                                              const struct open_wait* wait, __u64 now) {
  const __u64 length = now - wait->began;
  if (length < control.stall && !control.is_last_scan) return false;
  const __u64 place = wait->is_runnable ? runqueue_place(task) : blocked_place(task);
  const bool is_usual = length < SECOND || (place == thread->place && length < 2 * thread->longest);
  const bool is_known = thread->described == wait->left;
  if (control.scan == WICK_SCAN_DESCRIBE_UNUSUAL && is_usual && !is_known) return false;
  thread->open_place = place;
  if (!is_one_of_a_crowd(task, thread->open_place) || length < control.stall) return !is_known;
  thread->crowded = wait->left;
  return false;
}

// At the end, a wait that began between the two scans is better credited without its stack than not at all.
static __always_inline bool wants_report(const struct thread* thread, const struct open_wait* wait,
                                         __u64 now) {
  if (control.is_last_scan && control.scan == WICK_SCAN_CREDIT) return true;
  return now - wait->began >= control.stall &&
         (thread->described == wait->left || thread->crowded == wait->left);
}

static __always_inline void scan_thread(struct seq_file* output, struct thread* thread,
                                        struct task_struct* task) {
  const __u64 now = bpf_ktime_get_ns();
  const __u64 run_began = *(volatile __u64*)&thread->run_began;
  const struct open_wait wait = open_wait_of(thread, task, now);
  if (wait.began > now) return;
  const bool is_describing = control.scan < WICK_SCAN_SNAPSHOT;
  const bool is_overrun = !is_describing && has_overrun(thread, task, run_began, &wait, now);
  const enum verdict verdict = judge(task);
  if (verdict == NOT_TARGET) {
    // Should it become a target, it is described anew, and this time is not its to claim.
    if (wait.left) __sync_val_compare_and_swap(&thread->credited, wait.credited, now);
    thread->described = thread->crowded = 0;
    return;
  }
  const bool is_wanted = wait.left && (is_describing ? wants_description(thread, task, &wait, now)
                                                     : wants_report(thread, &wait, now));
  struct wick_cpu* cpu = is_wanted || is_overrun ? this_cpu() : NULL;
  struct scratch* s = cpu ? begin_run(cpu, WICK_IN_SCAN, now) : NULL;
  if (!s) return;
  begin_count(s, task, verdict, now);
  if (is_describing) {
    describe_wait(output, s, task, thread, wait.left);
  } else {
    if (is_overrun) report_run(output, s, thread, run_began, &wait, now);
    if (is_wanted) report_wait(output, s, thread, task, &wait, now);
  }
  leave_run(cpu, WICK_IN_SCAN);  // Its time is the daemon's own.
}
