// When a walk needs a table that is not loaded yet, the daemon gets what it needs to finish the walk later,
// even if the process has gone by then: the registers, the rest of the stack and the mappings of all code.
#pragma once

#include "bpf/files.bpf.h"
#include "bpf/runtimes/dispatch.bpf.h"
#include "bpf/stack_ids.bpf.h"
#include "bpf/stack_memory.bpf.h"

// About 0.5 us each. Libraries lie at the top, so a process with more mappings than this still has most
// listed.
#define MAX_MAPPING_STEPS 1024

static __always_inline void list_mapping(struct scratch* s) {
  s->copy.mappings[below(s->copy.count, WICK_MAX_COPIED_MAPPINGS)] = s->mapping.range;
  s->copy.count++;
  // No other task's memory can be read.
  if (s->task == bpf_get_current_task() && !s->walk.is_32_bit) detect_runtime(s);
}

static long list_next_mapping_down(__u64 step, struct loop* loop) {
  (void)step;
  struct scratch* s = loop->s;
  const bool is_code = find_code_mapping(s, s->copy_cursor);
  s->copy_cursor = s->range.first - 1;
  if (is_code) list_mapping(s);
  return s->copy_cursor == ~0ULL || s->copy.count >= WICK_MAX_COPIED_MAPPINGS ? LOOP_BREAK : LOOP_CONTINUE;
}

// Appends the code of s->mm to s->copy: the program's, then from the top down.
static __always_inline void list_mappings(struct scratch* s, __u32 steps) {
  struct mm_struct* mm = (struct mm_struct*)s->mm;
  if (find_code_mapping(s, BPF_CORE_READ(mm, start_code))) list_mapping(s);
  s->copy_cursor = ~0ULL >> 1;
  struct loop loop = {s};
  bpf_loop(steps, list_next_mapping_down, &loop, 0);
}

// The last address of the stack that s->walk is on which can hold a frame.
static __always_inline __u64 find_stack_top(struct scratch* s) {
  struct mm_struct* mm = (struct mm_struct*)s->mm;
  const __u64 sp = s->walk.registers[WICK_SP];
  if (!find_vma_range(s, sp)) return sp;
  const __u64 main_stack = BPF_CORE_READ(mm, start_stack);
  return main_stack >= sp && main_stack < s->range.last ? main_stack : s->range.last;
}

// Sets s->copy.own_stack for the stack that s->walk is on. glibc keeps a thread's id, which the kernel clears
// at its end, above that thread's stack.
__noinline int find_own_stack(struct scratch* s) {
  if (!s) return 0;
  struct task_struct* task = (struct task_struct*)s->task;
  const bool is_main = s->key.tid == s->key.pid;
  const __u64 top =
      is_main ? BPF_CORE_READ(task, mm, start_stack) : (__u64)BPF_CORE_READ(task, clear_child_tid);
  s->copy.own_stack = (struct wick_own_stack){};
  if (find_vma_range(s, s->walk.registers[WICK_SP]) && top >= s->range.first && top <= s->range.last)
    s->copy.own_stack = (struct wick_own_stack){s->range.first, top, is_main};
  return 0;
}

static long copy_page(__u64 number, struct loop* loop) {
  struct scratch* s = loop->s;
  struct wick_page_record* page = bpf_ringbuf_reserve(&ring, sizeof(*page), 0);
  if (!page) return LOOP_BREAK;
  page->type = WICK_RECORD_PAGE;
  page->number = number;
  page->stack = s->stack.id;
  const bool is_far = s->copy.far_page && number >= WICK_NEAR_PAGES;
  const __u64 from = is_far ? s->copy.far_page + (number - WICK_NEAR_PAGES) * WICK_PAGE_SIZE
                            : s->copy.first_page + number * WICK_PAGE_SIZE;
  // A page in the middle of a large local array may never have been touched.
  if (bpf_probe_read_user(page->bytes, WICK_PAGE_SIZE, (void*)from)) {
    bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
  } else {
    bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
  }
  return LOOP_CONTINUE;
}

// A saved register may lie below the pages that are copied.
static long read_saved_register(__u64 reg, struct loop* loop) {
  __u64 value = 0;
  wick_read_register(&loop->s->walk, NULL, reg, &value);
  return LOOP_CONTINUE;
}

// Sends the walk that stopped in s->mapping, under an id of its own. Returns whether the ring took it.
__noinline int send_stack_copy(struct scratch* s) {
  // Copies are large, and must leave room for ordinary stacks.
  if (!s || ring_is_fuller_than(3)) return 0;
  struct loop loop = {s};
  const __u64 source = (__u64)bpf_get_smp_processor_id() * WICK_CONTEXTS + s->context;
  s->stack.id = as_stack_id(wick_mix(wick_mix(~1ULL, source), ++s->copy_serial));
  s->copy.type = WICK_RECORD_MAPPINGS;
  s->copy.stack = s->stack.id;

  s->copy.count = 0;
  list_mapping(s);
  list_mappings(s, MAX_MAPPING_STEPS);

  bpf_loop(WICK_REGISTERS, read_saved_register, &loop, 0);
  s->copy.walk = s->walk;
  s->copy.first_page = wick_first_page(&s->walk);
  find_own_stack(s);
  const __u64 top = find_stack_top(s);
  s->copy.far_page = wick_far_page(s->copy.first_page, top, &s->copy.own_stack);
  bpf_loop(below((top - s->copy.first_page) / WICK_PAGE_SIZE, WICK_MAX_COPIED_PAGES) + 1, copy_page, &loop,
           0);

  const __u64 size = offsetof(struct wick_mappings_record, mappings) +
                     below(s->copy.count, WICK_MAX_COPIED_MAPPINGS + 1) * sizeof(struct wick_mapping);
  if (bpf_ringbuf_output(&ring, &s->copy, size, BPF_RB_NO_WAKEUP) || !send_runtime_frames(s) ||
      !send_stack(s, BPF_RB_FORCE_WAKEUP)) {
    return 0;
  }
  struct wick_cpu* cpu = this_cpu();
  if (cpu) __sync_fetch_and_add(&cpu->stack_copies, 1);
  return 1;
}
