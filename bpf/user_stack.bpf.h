// Walks the running thread's user stack with the unwind tables in the pool.
#pragma once

#include "bpf/frame_records.bpf.h"
#include "bpf/python_search.bpf.h"
#include "bpf/rules.bpf.h"

static __always_inline bool holds(const struct code_mapping* mapping, __u64 pc) {
  return pc >= mapping->range.start && pc < mapping->range.end;
}

// Makes s->mapping the one that holds the walk's pc. Returns whether there is one.
__noinline int enter_mapping(struct scratch* s) {
  if (!s) return 0;
  const __u64 count = below(s->recent_count, RECENT_MAPPINGS + 1);
  for (__u64 i = 0; i < count; i++) {
    if (!holds(&s->recent[i], s->walk.pc)) continue;
    s->mapping = s->recent[i];
    if (s->mapping.file.table.python) look_for_python(s);
    return 1;
  }
  if (!find_code_mapping(s, s->walk.pc)) return 0;
  s->recent[s->recent_count++ % RECENT_MAPPINGS] = s->mapping;
  if (s->mapping.file.table.python) look_for_python(s);
  return 1;
}

static __always_inline enum wick_end leave_frame(struct scratch* s, __u64 frame) {
  if (is_32_bit(&s->saved)) return WICK_END_32_BIT;
  if (s->is_over_budget) return WICK_END_TOO_COSTLY;
  take_python_frames(s);
  const bool has_table = recall_rule(s, frame);
  const bool may_have_rule = !has_table || s->rule.rule.kind != WICK_RULE_NONE;
  if (s->walk.by_frame_pointer || !may_have_rule) check_frame_record(s, may_have_rule);
  if (!has_table)
    return s->mapping.file.state == WICK_TABLE_MISSING ? WICK_END_NO_TABLE : WICK_END_TABLE_FAILED;
  read_ahead(s);
  s->is_gap_next = wick_step_leaves_gap(&s->walk, &s->rule.rule);
  return wick_step(&s->walk, &s->stretch, &s->rule.rule);
}

// Records the walk's frame, after the Python frames that it runs, and moves to its caller. Returns a
// wick_end.
__noinline int take_frame(struct scratch* s) {
  if (!s) return WICK_END_NO_MAPPING;
  if (!holds(&s->mapping, s->walk.pc) && !enter_mapping(s)) return WICK_END_NO_MAPPING;
  const __u64 frame = wick_frame(&s->mapping.range, s->walk.pc);
  const __u64 low = s->walk.registers[WICK_SP];
  s->is_gap_next = false;
  const int end = leave_frame(s, frame);
  bool is_cut = false;
  if (has_unwoven_frames(s)) {
    const __u64 high = s->mapping.file.table.python ? s->walk.registers[WICK_SP] : low;
    s->python.span = (struct wick_weave_span){s->walk.first_sp, low, high};
    is_cut = weave_python_frames(s);
  }
  append_frame(s, frame);
  if (s->is_gap_next) append_gap(s);
  return is_cut || (end == WICK_END_NOT_YET && s->stack.depth >= WICK_MAX_FRAMES) ? WICK_END_TOO_DEEP : end;
}

static long take_next_frame(__u64 depth, struct loop* loop) {
  (void)depth;
  struct scratch* s = loop->s;
  if (s->stack.depth == WICK_PYTHON_ONLY_FROM) {
    s->python.may_rewind = true;
    s->python.woven_at_rewind = s->python.taken.stack.woven;
  }
  const int end = take_frame(s);
  s->stack.end = end;
  return end == WICK_END_NOT_YET ? LOOP_CONTINUE : LOOP_BREAK;
}

// Spares most walks the search for their stack's mapping.
static __always_inline bool may_be_false_root(const struct scratch* s) {
  const struct wick_rule* rule = &s->rule.rule;
  return !wick_is_sure_root(rule) && (s->key.tid == s->key.pid || rule->kind != WICK_RULE_ROOT);
}

// Where the native stack has broken off or passed over them, Python's frames are still worth having.
__noinline int append_remaining_python(struct scratch* s) {
  if (!s || s->is_over_budget || s->stack.end == WICK_END_32_BIT) return 0;
  if (s->stack.end != WICK_END_ROOT || s->has_gap) search_for_python(s);
  take_python_frames(s);
  struct wick_python_stack* stack = &s->python.taken.stack;
  if (!has_unwoven_frames(s)) return 0;
  if (s->python.may_rewind && s->stack.depth + stack->count - stack->woven >= WICK_MAX_FRAMES - 1) {
    s->stack.depth = WICK_PYTHON_ONLY_FROM;
    stack->woven = s->python.woven_at_rewind;
  }
  s->python.span = wick_whole_stack();
  weave_python_frames(s);
  return 0;
}

// Sets s->key.user_stack from the registers in s->saved.
__noinline int walk_user_stack(struct scratch* s) {
  if (!s) return 0;
  begin_stack(s);
  begin_walk(&s->walk, &s->saved);
  s->mapping.range.end = 0;
  s->has_gap = false;
  forget_stretch(s);
  begin_python(&s->python);
  struct loop loop = {s};
  bpf_loop(WICK_MAX_FRAMES, take_next_frame, &loop, 0);

  if (s->stack.end == WICK_END_NO_TABLE) {
    s->stack.end = WICK_END_NOT_YET;
    if (send_stack_copy(s)) {
      s->key.user_stack = s->stack.id;
      return 0;
    }
    s->stack.end = WICK_END_NO_TABLE;
  }
  if (s->stack.end == WICK_END_ROOT && may_be_false_root(s)) {
    find_own_stack(s);
    if (wick_is_false_root(&s->walk, &s->rule.rule, &s->copy.own_stack)) s->stack.end = WICK_END_FALSE_ROOT;
  }
  append_remaining_python(s);
  s->key.user_stack = hand_over_stack(s);
  return 0;
}

// Kernel threads have no user stack. Nor has a thread in exec, whose registers and memory belong to different
// programs, or one whose exit has dropped its memory.
static __always_inline bool has_user_stack(struct task_struct* task) {
  return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)) &&
         !BPF_CORE_READ_BITFIELD(task, in_execve);
}

// A uprobe runs its instruction from a copy in another page, and on x86-64 its trap leaves the program
// counter one byte too far. Puts that back where the unwind table expects it. Returns whether the thread is
// in a probe's hit.
__noinline int step_out_of_probe(struct scratch* s) {
  if (!s) return 0;
  struct task_struct* task = (struct task_struct*)s->task;
  const struct uprobe_task* step = BPF_CORE_READ(task, utask);
  __u64* pc = program_counter(&s->saved);
  const __u64 into_copy = *pc - BPF_CORE_READ(step, xol_vaddr);
  const __u64 longest_instruction = 15;
  if (step && into_copy <= longest_instruction) {
    *pc = BPF_CORE_READ(step, vaddr) + into_copy;
    return 1;
  }
  if (!is_breakpoint(*pc - 1)) return is_breakpoint(*pc) || BPF_CORE_READ(step, active_uprobe);
  --*pc;
  return 1;
}

static __always_inline void take_user_stack(struct scratch* s, struct task_struct* task) {
  if (!has_user_stack(task)) return;
  bpf_probe_read_kernel(&s->saved, sizeof(s->saved), (void*)bpf_task_pt_regs(task));
  if (control.has_probes && step_out_of_probe(s)) s->key.flags |= WICK_IN_PROBE;
  walk_user_stack(s);
}
