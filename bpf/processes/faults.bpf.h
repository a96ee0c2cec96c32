// Page faults that make memory resident. daemon/memory/growth_ledger.h turns them into `rss_growth`.
//
// Pages are picked by a hash of their address. So when memory is given back and its address is used again,
// the same pages are picked again, and the daemon learns that they have a new owner. Only some of those
// faults get a stack, which then stands for the others.
//
// The hook runs before the fault is handled. A huge page shows only afterwards, as a leap in the process's
// size. For a while after one, each fault in another aligned region is reported as a possible huge page.
#pragma once

#include "bpf/processes/state.bpf.h"
#include "bpf/user_stack.bpf.h"

#define HUGE_TRIES 64

// A process gets ten stacks a second, or five when the budget is short, and a CPU forty. Past that, each
// eight more halve the chance of the next.
#define FAULT_STACK_SPACING (SECOND / 10)
#define CPU_FAULT_STACK_SPACING (SECOND / 40)
#define STACKS_PER_HALVING 8
// Younger processes share one allowance on each CPU, since a build starts hundreds a second.
#define YOUNG_PROCESS (5 * SECOND)

// The kernel's bpf_perf_event_data.
struct fault_event {
#ifdef WICK_ARM64
  __u64 registers[34];
#else
  struct saved_registers registers;
#endif
  __u64 period;
  __u64 address;
};

static __always_inline __u64 huge_page_size(void) { return page_size / 8 * page_size; }

// For every fault. Returns how many bytes from the aligned address on are to be reported, or 0.
static __always_inline __u64 pick_fault(struct task_struct* task, __u64 address) {
  const struct mm_struct* mm = task->mm;
  // BPF programs read with faults disabled.
  struct process_slot* slot = mm && (__s64)address > 0 && !task->pagefault_disabled ? slot_of(task) : NULL;
  if (!slot) return 0;
  const __u32 pid = task->tgid;
  const __u64 pages = resident_pages(mm, MM_ANONPAGES);
  if (slot->pid != pid) {
    slot->pid = pid;
    slot->huge_tries = 0;
    slot->unsampled = 0;
    slot->anonymous_pages = pages;
  } else if (pages != slot->anonymous_pages) {  // Seldom, so threads can share the cache line.
    if (pages >= slot->anonymous_pages + page_size / 8 * 3 / 4) slot->huge_tries = HUGE_TRIES;
    slot->anonymous_pages = pages;
  }
  if (slot->huge_tries && slot->region != address / huge_page_size()) {
    slot->region = address / huge_page_size();
    slot->huge_tries--;
    return huge_page_size();
  }
  return wick_mix(pid, address >> page_shift) % WICK_FAULT_STRIDE == 0 ? page_size : 0;
}

static __always_inline __u64 debt_of(__u64 paid_until, __u64 now) {
  return paid_until > now ? paid_until - now : 0;
}

// Returns how many bytes this fault's stack stands for, or 0 if it gets none.
static __noinline __u64 weigh_fault(struct scratch* s, struct wick_cpu* cpu, __u64 address, __u64 now) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct process_slot* slot = slot_of(task);
  if (!slot) return 0;
  const bool is_huge = s->picked.bytes > page_size;
  if (!is_huge) slot->unsampled += WICK_FAULT_STRIDE * page_size;
  __u64* paid_until = now - task->group_leader->start_time < YOUNG_PROCESS ? &cpu->young_faults_paid_until
                                                                           : &slot->paid_until;
  const __u64 crowding = wick_at_most(debt_of(cpu->faults_paid_until, now) / SECOND, 6);
  const __u64 spacing = FAULT_STACK_SPACING << (crowding + (control.event_stride > 2));
  const __u64 halvings = wick_at_most(debt_of(*paid_until, now) / (STACKS_PER_HALVING * spacing), 24);
  if (s->is_over_budget || bpf_get_prandom_u32() & ((1U << halvings) - 1)) return 0;

  const __u64 weight = is_huge ? s->picked.bytes << halvings : __sync_lock_test_and_set(&slot->unsampled, 0);
  s->mm = (__u64)task->mm;
  const struct vm_area_struct* vma = find_vma_range(s, address) ? (void*)s->range.vma : NULL;
  if (BPF_CORE_READ(vma, vm_file)) return 0;
  *paid_until = now + debt_of(*paid_until, now) + spacing;
  cpu->faults_paid_until = now + debt_of(cpu->faults_paid_until, now) + CPU_FAULT_STACK_SPACING;
  return weight;
}

static __always_inline void send_fault(struct scratch* s, __u64 size) {
  struct task_struct* task = bpf_get_current_task_btf();
  s->fault.type = WICK_RECORD_FAULT;
  s->fault.pid = pid_of(task);
  s->fault.tid = tid_of(task);
  s->fault.address = s->picked.address;
  s->fault.bytes = s->picked.bytes;
  s->fault.anonymous = resident_pages(task->mm, MM_ANONPAGES) * page_size;
  s->fault.weight = s->picked.weight;
  bpf_ringbuf_output(&ring, &s->fault, size, wake_if_filling());
}

// Returns the scratch space, with its run begun, if the fault is to get a stack.
static __noinline struct scratch* begin_fault(struct wick_cpu* cpu, __u64 address, __u64 bytes, __u64 now) {
  struct task_struct* task = bpf_get_current_task_btf();
  cpu->picked_faults += bytes == page_size;
  struct scratch* s = judge(task) == TARGET && !ring_is_fuller_than(2) ? begin_event_run(cpu, now) : NULL;
  if (!s) return NULL;
  s->picked.address = address & ~(bytes - 1);
  s->picked.bytes = bytes;
  s->picked.weight = weigh_fault(s, cpu, address, now);
  if (s->picked.weight) return s;
  send_fault(s, __builtin_offsetof(struct wick_fault_record, key));
  leave_run(cpu, WICK_IN_EVENT);
  return NULL;
}

static __noinline void begin_fault_count(struct scratch* s, __u64 now) {
  begin_count(s, bpf_get_current_task_btf(), TARGET, now);
}

static __always_inline int sample_fault(__u64 address) {
  struct task_struct* task = bpf_get_current_task_btf();
  const __u64 bytes = pick_fault(task, address);
  struct wick_cpu* cpu = bytes ? this_cpu() : NULL;
  if (!cpu || cpu->is_left_alone) return 0;
  const __u64 now = bpf_ktime_get_ns();
  struct scratch* s = begin_fault(cpu, address, bytes, now);
  if (!s) return 0;
  begin_fault_count(s, now);
  take_user_stack(s, task);
  s->fault.key = s->key;
  send_fault(s, sizeof(s->fault));
  end_run(cpu, WICK_IN_EVENT, now);
  return 0;
}

static __always_inline void send_write(struct scratch* s, __u64 address, __u32 slowed, __u64 now) {
  s->write.type = WICK_RECORD_WRITE;
  s->write.slowed = slowed;
  s->write.address = address;
  s->write.time = now;
  s->write.key = s->key;
  bpf_ringbuf_output(&ring, &s->write, sizeof(s->write), slowed ? BPF_RB_FORCE_WAKEUP : wake_if_filling());
}

// x86-64's `rep movs` and `rep stos`.
static __always_inline bool is_string_instruction(__u64 address) {
  __u8 code[3] = {};
  if ((__s64)address < 0) {
    bpf_probe_read_kernel(code, sizeof(code), (void*)address);
  } else {
    bpf_probe_read_user(code, sizeof(code), (void*)address);
  }
  const __u8 operation = ((code[1] & 0xf0) == 0x40 ? code[2] : code[1]) & ~1;
  return code[0] == 0xf3 && (operation == 0xa4 || operation == 0xaa);
}
