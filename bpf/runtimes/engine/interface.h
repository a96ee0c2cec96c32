// What an engine NAME defines, and what it may use. Plain C, compiled into BPF and user space alike: the
// kernel side steps through a running thread, and the daemon through one that is still waiting.
//
//   int NAME_prepare(wick_walker* w, const struct wick_runtime_facts* facts, __u64 base)
//     Fills w->engine.own for a process that has the engine's file at `base`. Returns 0 if it has not
//     started.
//   int NAME_step(wick_walker* w)
//     Appends the functions of the frame in w->step, the innermost first, and moves w->walk to its caller.
//     Returns a wick_end, or else wick_decline().
//
// Both are inlined, and may nest five calls, of which a loop's callback is one. The process's memory may hold
// anything, and may change under them.
#pragma once

#include "bpf/unwind/instructions.h"
#include "bpf/unwind/walker.h"

// ---- What each side does in its own way

#ifdef __bpf__
#include "bpf/runtimes/engine/caches.bpf.h"
#else
// Hands the description to the daemon under this id. Returns whether it has it. If the first word of a
// function's description is not 0, it is the key of something that the daemon is to read from the process.
int wick_announce(wick_walker* w, wick_record_type type, __u64 id, __u64 content);

// A walk of waiting threads is too short for these to pay.
static inline int wick_recall_site(wick_walker* /*w*/, __u64 /*key*/) { return 0; }
static inline int wick_remember_site(wick_walker* /*w*/, __u64 /*key*/) { return 0; }
static inline __u64 wick_recall_hint(__u64 /*key*/) { return 0; }
static inline void wick_remember_hint(__u64 /*key*/, __u64 /*hint*/) {}

static inline __u64 wick_has_faulted(const wick_process_memory* memory, void* to, __u32 size, __u64 from) {
  return wick_read_memory(memory, to, size, from) == 0;
}

static inline __u64 wick_stack_word(wick_walker* w, __u64 address) {
  return wick_word_at(w->memory, address);
}
#endif

// ---- Reading

// Of 1, 2, 4 or 8 bytes. 0 if they cannot be read.
WICK_INLINE __u64 wick_load(wick_walker* w, __u64 address, const __u32 size) {
  w->step.word = 0;
  w->engine.peeks +=
      1 + WICK_PEEKS_OF_A_FAULT * wick_has_faulted(WICK_MEMORY(w), &w->step.word, size, address);
  return w->step.word;
}

// Eight bytes from anywhere, for reads that lie close together. Each of four streams keeps its own.
WICK_GLOBAL __u64 wick_peek(wick_walker* w, __u32 stream, __u64 address) {
  if (!w || w->engine.peeks++ >= WICK_MOST_PEEKS) return 0;
  const __u64 size = WICK_WINDOW_WORDS * sizeof(__u64);
  struct wick_window* window =
      &w->step.windows[wick_at_most(2ULL * stream + address / size % 2, WICK_WINDOWS - 1)];
  if (window->start != (address & -size)) {
    window->start = address & -size;
    w->engine.peeks += WICK_PEEKS_OF_A_FAULT / 4;
    if (!wick_read_memory(WICK_MEMORY(w), window->words, sizeof(window->words), window->start))
      w->step.has_missed |= wick_has_faulted(WICK_MEMORY(w), window->words, size, window->start);
  }
  const __u64* words = &window->words[address / 8 % WICK_WINDOW_WORDS];
  const __u64 shift = address % 8 * 8;
  return words[0] >> shift | words[1] << 1 << (63 - shift);
}

// A register of an interrupted frame.
WICK_INLINE __u64 wick_register(wick_walker* w, const __u32 reg) {
  return w->walk.saved & WICK_BIT(reg) ? wick_load(w, w->walk.registers[reg], 8) : w->walk.registers[reg];
}

static inline __u64 wick_without_signature(const wick_walker* w, __u64 return_address) {
#ifdef WICK_ARM64
  return return_address & w->walk.address_mask;
#else
  (void)w;
  return return_address;
#endif
}

// ---- Naming

static inline void wick_begin_description(wick_walker* w) { w->step.description.size = 0; }

static inline void wick_describe_number(wick_walker* w, __u64 number) {
  struct wick_description* description = &w->step.description;
  description->words[description->size / 8 % WICK_DESCRIPTION_WORDS] = number;
  description->size += 8;
}

// `width` is the size of a character. Returns whether there was room for it, and it could be read.
WICK_GLOBAL int wick_describe_bytes(wick_walker* w, __u64 address, __u64 size, __u64 width) {
  if (!w) return 0;
  struct wick_description* description = &w->step.description;
  const __u64 last = WICK_DESCRIPTION_WORDS - WICK_MAX_TEXT / 8 - 16;  // Numbers may follow.
  if (description->size / 8 > last) return 0;
  __u64* text = &description->words[wick_at_most(description->size / 8, last)];
  size = wick_at_most(size, WICK_MAX_TEXT);
  w->engine.peeks += size / 8;
  text[1 + size / 8] = 0;
  if (!wick_read_memory(WICK_MEMORY(w), &text[1], size, address)) return 0;
  text[0] = size | width << 32;
  description->size += 8 + (size + 7) / 8 * 8;
  return 1;
}

static long wick_hash_word(__u64 number, wick_walker** walker) {
  struct wick_engine_step* step = &(*walker)->step;
  step->hash = wick_mix(step->hash, step->description.words[number % WICK_DESCRIPTION_WORDS]);
  return 0;
}

WICK_INLINE __u64 wick_hash_description(wick_walker* w) {
  w->step.hash = ~0ULL;
  wick_repeat(w->step.description.size / 8, wick_hash_word, w);
  return w->step.hash;
}

// Any frame, such as one of the engine's own file.
static inline void wick_add_frame(wick_walker* w, __u64 frame) {
  if (w->stack.depth < WICK_MAX_FRAMES) wick_append_frame(w, frame);
  w->step.site.frames[wick_at_most(w->step.site_frames++, WICK_SITE_FRAMES - 1)] = frame;
}

// A later sample may be able to read more.
static inline void wick_spoil_site(wick_walker* w) { w->step.site_frames = WICK_SITE_FRAMES + 1; }

// For a function whose name cannot be read.
WICK_GLOBAL int wick_add_unknown_frame(wick_walker* w) {
  if (!w) return 0;
  wick_add_frame(w, wick_code_frame(w->engine.kind, WICK_UNKNOWN_CODE));
  wick_spoil_site(w);
  return 0;
}

// A frame of the function that has just been described. Its id is the hash of that description, so no
// reuse of an address can give it another's name.
WICK_GLOBAL int wick_add_described_frame(wick_walker* w, __u64 position) {
  if (!w) return 0;
  const __u64 code = wick_code_frame(w->engine.kind, wick_hash_description(w));
  if (!wick_announce(w, WICK_RECORD_CODE, code, 0)) return wick_add_unknown_frame(w);
  wick_add_frame(w, code | (position & WICK_LAST_POSITION));
  return 1;
}

// The description is one text, the thread's whole name.
WICK_GLOBAL int wick_name_thread(wick_walker* w) {
  if (!w) return 0;
  const __u64 content = wick_hash_description(w);
  return wick_announce(w, WICK_RECORD_THREAD_NAME,
                       wick_thread_id(w->engine.pid, w->engine.tid, w->engine.thread), content);
}

// The frames that are added from here on may be remembered.
static inline void wick_begin_site(wick_walker* w) {
  w->step.site_frames = 0;
  __builtin_memset(&w->step.site, 0, sizeof(w->step.site));
}

// ---- Moving on

WICK_GLOBAL int wick_leave_to(wick_walker* w, __u64 return_address, __u64 sp, __u64 fp) {
  if (!w) return WICK_END_GENERATED_CODE;
  struct wick_walk* walk = &w->walk;
  wick_return_to(walk, return_address);
  walk->registers[WICK_SP] = sp;
  walk->registers[WICK_BP] = fp;
  walk->known = WICK_BIT(WICK_SP) | WICK_BIT(WICK_BP);
  walk->saved = 0;
  walk->by_frame_pointer = 0;
  return WICK_END_NOT_YET;
}

// By the caller's frame pointer at `record`, and the return address after it.
WICK_GLOBAL int wick_leave_by_record(wick_walker* w, __u64 record) {
  if (!w || record % 8 != 0) return WICK_END_GENERATED_CODE;
  const __u64 return_address = wick_stack_word(w, record + 8);
  if (!return_address) return WICK_END_GENERATED_CODE;
  return wick_leave_to(w, return_address, record + 16, wick_stack_word(w, record));
}

// The frame is left to the native walk.
static inline int wick_decline(wick_walker* w) {
  w->engine.declined = w->walk.pc;
  return WICK_END_NOT_YET;
}

// ---- For the side that calls it

static inline void wick_begin_engine(struct wick_engine* engine, const struct wick_runtime_facts* facts,
                                     __u32 file) {
  engine->kind = facts->kind;
  engine->file = file;
  engine->own_code = facts->own_code;
  engine->own_code_size = facts->own_code_end - facts->own_code;
}

static inline void wick_begin_engine_walk(struct wick_engine* engine, __u32 pid, __u32 tid,
                                          const char* thread) {
  engine->declined = engine->peeks = 0;
  __builtin_memset(engine->notes, 0, sizeof(engine->notes));
  engine->pid = pid;
  engine->tid = tid;
  __builtin_memcpy(engine->thread, __builtin_assume_aligned(thread, 4), sizeof(engine->thread));
}

WICK_GLOBAL int wick_begin_engine_step(wick_walker* w) {
  if (!w) return 0;
  struct wick_engine_step* step = &w->step;
  step->pc = step->first_pc = w->walk.pc;
  step->sp = step->first_sp = w->walk.registers[WICK_SP];
  step->fp = 0;
  wick_read_register(&w->walk, &w->stretch, WICK_BP, &step->fp);
  step->is_interrupted = w->walk.known == WICK_ALL_REGISTERS;
  step->first_frame = w->stack.depth;
  step->site_frames = step->has_missed = 0;
  for (int i = 0; i < WICK_WINDOWS; i++) step->windows[i].start = 1;
  return 0;
}

static inline int wick_end_engine_step(wick_walker* w, int end) {
  if (w->engine.peeks < WICK_MOST_PEEKS) return end;
  w->stack.depth = w->step.first_frame;
  return WICK_END_TOO_COSTLY;
}
