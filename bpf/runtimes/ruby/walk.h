// The steps of a walk over CRuby's control frames. Plain C, compiled into BPF and user space alike.
//
// A frame's position is its line. A method that is written in C has a frame too.
#pragma once

#include "bpf/runtimes/ruby/anchors.h"
#include "bpf/runtimes/ruby/describe.h"

// In an environment's flags.
#define RUBY_KIND 0x7fff0001
#define RUBY_TOP_LEVEL 0x44440001
#define RUBY_NATIVE_METHOD 0x55550001
#define RUBY_PLACEHOLDER 0x79990001
#define RUBY_ENDS_GROUP 0x20
#define RUBY_WITHOUT_CODE 0x80
#define RUBY_OUTERMOST_ENVIRONMENT 2

#define RUBY_NESTED_BLOCKS 32

// Whether that is a fiber's execution context, which is then the walk's.
WICK_GLOBAL int ruby_try_context(wick_walker* w, __u64 address) {
  if (!w || !wick_may_point(address)) return 0;
  struct ruby_context* context = &RUBY(w)->context;
  WICK_COPY(w, *context, address);
  const __u64 used = context->stack + 8 * context->stack_words - context->frame;
  return wick_may_point(context->stack) && context->stack_words >> 8 != 0 &&
         context->stack_words >> 32 == 0 && used != 0 && used < 8 * context->stack_words &&
         used % RUBY_LAYOUT(w)->frame_size == 0;
}

static long ruby_try_place(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  if (!ruby_try_context(w, wick_try_thread_local(w, number))) return 0;
  w->script.process_hints[RUBY_CONTEXT_PLACE] = wick_thread_local_place(number);
  return 1;
}

// The thread-local variable ruby_current_ec leads to its frames.
WICK_GLOBAL int ruby_begin(wick_walker* w) {
  if (!w) return 0;
  __u64* place = &w->script.process_hints[RUBY_CONTEXT_PLACE];
  if (wick_is_search_due(place)) wick_repeat(WICK_THREAD_LOCAL_PLACES, ruby_try_place, w);
  return ruby_try_context(w, wick_thread_local(w, *place));
}

// How many rows of the line table begin at or before this word of the instructions. The index has the counts
// themselves for the first 54 words, nine to a number. Each further 512 have a count, counts for seven of
// their eight parts, and a bit for each word.
WICK_INLINE __u64 ruby_rows_up_to(wick_walker* w, __u64 index, __u64 word) {
  if (word < 54) return wick_pointer(w, index + word / 9 * 8) >> word % 9 * 7 & 0x7f;
  word -= 54;
  __u64* block = RUBY(w)->object;
  wick_read_memory(WICK_MEMORY(w), block, 10 * sizeof(*block), index + 48 + word / 512 * 80);
  const __u64 part = word / 64 % 8;
  const __u64 before = part ? block[1] >> (part - 1) * 9 & 0x1ff : 0;
  return (__u32)block[0] + before + __builtin_popcountll(block[2 + part] << (63 - word % 64));
}

WICK_GLOBAL __u32 ruby_line(wick_walker* w) {
  if (!w) return 0;
  const struct ruby_walk* walk = RUBY(w);
  const __u64* table = &walk->body[wick_at_most(RUBY_LAYOUT(w)->lines, 16)];
  const __u64 next = (walk->frame.pc - walk->body[RUBY_INSTRUCTIONS]) / 8;
  if (next > walk->body[RUBY_SIZES] >> 32) return 0;
  const __u32 rows = table[2];
  const __u64 row = rows > 1 ? ruby_rows_up_to(w, table[3], next ? next - 1 : 0) - 1 : 0;
  return row < rows ? wick_field(w, table[0] + row * RUBY_LAYOUT(w)->line_size, 4) : 0;
}

// A block has its method in an environment further out.
static long ruby_find_method(__u64 number, wick_walker** walker) {
  (void)number;
  wick_walker* w = *walker;
  struct ruby_walk* walk = RUBY(w);
  WICK_COPY(w, walk->method, walk->environment.method);
  if ((walk->method.flags & RUBY_INTERNAL_TYPE) == RUBY_SPECIAL_VARIABLES)
    WICK_COPY(w, walk->method, walk->method.defined_class);
  if ((walk->method.flags & RUBY_INTERNAL_TYPE) == RUBY_METHOD) return 1;
  walk->method.owner = 0;
  if (walk->environment.flags & RUBY_OUTERMOST_ENVIRONMENT) return 1;
  return WICK_COPY(w, walk->environment, (walk->environment.outer & ~3ULL) - 16) ? 0 : 1;
}

// Sets the hash. Returns whether the frame is fully set up.
WICK_GLOBAL int ruby_identify(wick_walker* w) {
  if (!w) return 0;
  struct ruby_walk* walk = RUBY(w);
  if (walk->is_native) {
    w->script.hash =
        wick_mix(wick_mix(walk->method.owner, walk->method.definition), walk->method.called_name);
    return (walk->method.flags & RUBY_INTERNAL_TYPE) == RUBY_METHOD;
  }
  if (!ruby_read_object(w, walk->frame.code) || (walk->object[0] & RUBY_INTERNAL_TYPE) != RUBY_CODE) return 0;
  WICK_COPY(w, walk->body, walk->object[2]);
  const __u64* body = walk->body;
  __u64 hash = wick_mix(wick_mix(walk->frame.code, body[RUBY_INSTRUCTIONS]), body[RUBY_PATH]);
  hash = wick_mix(wick_mix(wick_mix(hash, body[RUBY_SIZES]), body[RUBY_FIRST_LINE]), walk->method.owner);
  // Code that is compiled again can get all the same addresses, but a short label lies in its object.
  ruby_read_object(w, body[RUBY_LABEL]);
  w->script.hash = wick_mix(wick_mix(wick_mix(hash, walk->object[2]), walk->object[3]), walk->object[4]);
  return 1;
}

WICK_GLOBAL int ruby_step(wick_walker* w) {
  if (!w) return WICK_SCRIPT_END;
  struct ruby_walk* walk = RUBY(w);
  struct ruby_context* context = &walk->context;
  struct wick_runtime_stack* stack = &w->taken.stack;
  if (context->frame >= context->stack + 8 * context->stack_words || stack->is_cut ||
      !WICK_COPY(w, walk->frame, context->frame)) {
    ruby_anchor_groups(w);
    return WICK_SCRIPT_END;
  }
  context->frame += RUBY_LAYOUT(w)->frame_size;
  WICK_COPY(w, walk->environment, walk->frame.environment - 16);
  const __u64 flags = walk->environment.flags;
  walk->is_native = (flags & RUBY_KIND) == RUBY_NATIVE_METHOD;
  if ((flags & RUBY_KIND) == RUBY_PLACEHOLDER || ((flags & RUBY_WITHOUT_CODE) && !walk->is_native))
    return WICK_SCRIPT_NO_FRAME;
  // Generated code stores its place only when it calls out.
  const bool has_line = !walk->is_native && !(stack->count == 0 && w->script.is_in_generated_code);
  wick_repeat(RUBY_NESTED_BLOCKS, ruby_find_method, w);
  const bool is_known = ruby_identify(w);
  // An extension is loaded under a frame that never runs.
  if (is_known && (flags & RUBY_KIND) == RUBY_TOP_LEVEL && walk->frame.pc == walk->body[RUBY_INSTRUCTIONS])
    return WICK_SCRIPT_NO_FRAME;
  if (!wick_open_group(stack)) return WICK_SCRIPT_NO_FRAME;
  if ((flags & RUBY_ENDS_GROUP) && !walk->is_native) wick_close_group(stack, 0);
  if (!is_known) return WICK_SCRIPT_NO_FRAME;
  // Code outside methods is freed once it has run, and that of the next file has the same label.
  if (!walk->is_native && !walk->method.owner) {
    ruby_find_text(w, ruby_path(w));
    wick_hash_path(w, walk->text, walk->text_size);
  }
  w->script.position = has_line ? ruby_line(w) : 0;
  return WICK_SCRIPT_FRAME;
}
