// Walks the running thread's user stack with the unwind tables in the pool.
#pragma once

#include "bpf/frame_records.bpf.h"
#include "bpf/rules.bpf.h"
#include "bpf/runtimes/engine/dispatch.bpf.h"
#include "bpf/runtimes/search.bpf.h"
#include "bpf/unwind/loop.h"

__noinline int wick_enter_mapping(wick_walker* w) {
  if (!w) return 0;
  const __u64 count = below(w->recent_count, RECENT_MAPPINGS + 1);
  for (__u64 i = 0; i < count; i++) {
    if (!wick_holds(&w->recent[i], w->walk.pc)) continue;
    w->mapping = w->recent[i];
    if (w->mapping.file.table.runtime) detect_by_table(w);
    return 1;
  }
  if (!find_code_mapping(w, w->walk.pc)) return 0;
  w->recent[w->recent_count++ % RECENT_MAPPINGS] = w->mapping;
  if (w->mapping.file.table.runtime) detect_by_table(w);
  return 1;
}

static __always_inline int wick_step_engine(wick_walker* w) { return step_engine(w); }

// Engines and their libraries keep frame pointers.
__noinline int guess_rule(struct scratch* s, __u64 frame) {
  if (s && !recall_rule(s, frame)) s->rule = (union wick_rule_words){};
  return WICK_END_NOT_YET;
}

static __always_inline enum wick_end wick_choose_rule(wick_walker* w, __u64 frame) {
  if (w->walk.is_32_bit && !WICK_WALKS_32_BIT) return WICK_END_32_BIT;
  if (w->is_over_budget) return WICK_END_TOO_COSTLY;
  if (w->scouting.is_on) return guess_rule(w, frame);
  w->runtime.may_have_engine |= w->mapping.file.is_generated;
  if (w->mapping.file.is_generated && w->runtime.may_search && !w->runtime.base)
    return WICK_END_GENERATED_CODE;
  take_runtime_frames(w);
  const bool has_table = recall_rule(w, frame);
  const bool may_have_rule = !has_table || w->rule.rule.kind != WICK_RULE_NONE;
  if (!w->walk.is_32_bit && (w->walk.by_frame_pointer || !may_have_rule))
    check_frame_record(w, may_have_rule);
  if (!has_table)
    return w->mapping.file.state == WICK_TABLE_MISSING ? WICK_END_NO_TABLE : WICK_END_TABLE_FAILED;
  read_ahead(w);
  return WICK_END_NOT_YET;
}

// Spares most walks the search for their stack's mapping.
static __always_inline bool may_be_false_root(const struct scratch* s) {
  const struct wick_rule* rule = &s->rule.rule;
  return !wick_is_sure_root(rule) && (s->key.tid == s->key.pid || rule->kind != WICK_RULE_ROOT);
}

__noinline int append_remaining_frames(struct scratch* s) {
  if (!s || s->is_over_budget || s->walk.is_32_bit) return 0;
  if (s->stack.end != WICK_END_ROOT || s->has_gap) search_for_runtime(s, false);
  take_runtime_frames(s);
  wick_weave_rest(s);
  return 0;
}

static __always_inline void begin_native_walk(struct scratch* s) {
  begin_stack(s);
  begin_walk(&s->walk, &s->saved);
  s->has_gap = s->scouting.is_on = false;
  forget_stretch(s);
}

__noinline int begin_user_walk(struct scratch* s) {
  if (!s) return 0;
  begin_native_walk(s);
  forget_runtime(s);
  if (s->engine.kind) wick_begin_engine_walk(&s->engine, s->key.pid, s->key.tid, s->key.thread);
  return 0;
}

// An engine's frames can only be named while the thread stands still. So the walk goes on by guessing, and
// notes each run of them. The daemon takes those that its own walk leads to.
__noinline int begin_scouting(struct scratch* s) {
  if (!s || s->stack.end != WICK_END_NO_TABLE || !s->engine.kind || s->runtime.base) return 0;
  s->scouting = (struct scouting){true, s->has_gap, s->stack.depth, s->hash, s->walk};
  wick_begin_runs(&s->taken.stack, s->engine.kind);
  return 1;
}

__noinline int end_scouting(struct scratch* s) {
  if (!s) return 0;
  s->has_gap = s->scouting.has_gap;
  s->stack.depth = s->scouting.depth;
  s->stack.end = WICK_END_NO_TABLE;
  s->hash = s->scouting.hash;
  s->walk = s->scouting.walk;
  s->runtime.is_taken = true;
  return 0;
}

// Prepares an engine that the walk has not known of. Returns whether there is one.
__noinline int find_engine(struct scratch* s) {
  if (!s || s->engine.kind || s->is_over_budget || s->walk.is_32_bit) return 0;
  if (!s->runtime.may_have_engine && s->stack.end != WICK_END_NO_TABLE) return 0;
  search_for_runtime(s, true);
  if (meet_engine(s)) return 1;
  s->engine.kind = 0;
  return 0;
}

// For a walk that has stopped in generated code, before it met an interpreter which may have made that.
// Returns whether it is to begin again.
__noinline int find_interpreter(struct scratch* s) {
  if (!s || !s->runtime.may_search || s->stack.end != WICK_END_GENERATED_CODE) return 0;
  s->runtime.may_search = false;
  s->runtime.is_leaf_generated = s->stack.depth == 1;
  search_for_runtime(s, false);
  s->engine.kind = 0;
  begin_native_walk(s);
  take_runtime_frames(s);
  return 1;
}

// Sets s->key.user_stack from the registers in s->saved.
__noinline int walk_user_stack(struct scratch* s) {
  if (!s) return 0;
  recall_engine(s);
  begin_user_walk(s);
  s->runtime.may_search = !s->engine.kind;
  wick_take_frames(s);
  if (find_interpreter(s)) wick_take_frames(s);
  if (find_engine(s)) {
    begin_user_walk(s);
    wick_take_frames(s);
  }
  if (begin_scouting(s)) {
    wick_take_frames(s);
    end_scouting(s);
  }

  if (s->stack.end == WICK_END_NO_TABLE) {
    s->stack.end = WICK_END_NOT_YET;
    if (find_code_mapping(s, s->walk.pc) && send_stack_copy(s)) {
      s->key.user_stack = s->stack.id;
      return 0;
    }
    s->stack.end = WICK_END_NO_TABLE;
  }
  if (s->stack.end == WICK_END_ROOT && may_be_false_root(s)) {
    find_own_stack(s);
    if (wick_is_false_root(&s->walk, &s->rule.rule, &s->copy.own_stack)) s->stack.end = WICK_END_FALSE_ROOT;
  }
  append_remaining_frames(s);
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
  if (!s || !bpf_core_field_exists(struct task_struct, utask)) return 0;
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
