// The steps of a walk over Perl's contexts. Plain C, compiled into BPF and user space alike.
//
// Each sub, loop and `eval` has a context, which holds the statement that entered it. A frame's position is
// its line.
#pragma once

#include "bpf/runtimes/interpreter/interface.h"
#include "bpf/runtimes/perl/layout.h"

enum perl_context_type { PERL_SORT_BLOCK = 0, PERL_SUB = 9, PERL_FORMAT, PERL_EVAL };
#define PERL_BLOCK_EVAL 0xc0     // In the type's byte.
#define PERL_PATTERN_BLOCK 0x80  // Likewise: a sub runs code of its own from a regular expression.
#define PERL_CONTEXT_SIZE 104
#define PERL_HAS_OWN_NAME 0x8000  // In a sub's flags. Others have a glob.
#define PERL_HAS_NAMES 0x2000000  // In a hash's.
#define PERL_ARRAY 11

enum perl_frame_kind { PERL_IN_SUB, PERL_IN_MAIN, PERL_IN_EVAL, PERL_IN_REQUIRE };

struct perl_contexts {
  __u64 values, first, outer, inner;
  __s32 last, room;
};

struct perl_context {
  __u64 type, unused, statement, more[3];
  __u64 next_operation;  // Null if native code has called it.
  __u64 unused_too, required_name, sub;
};

struct perl_statement {
  __u64 next, sibling, function, target;
  __u32 type, line;
  __u64 package, file;
};

struct perl_sub {
  __u64 header[4], package, start, root, name, file, more[2];
  __u32 sequence, flags;
};

struct perl_walk {
  struct perl_contexts contexts;
  struct perl_context context;
  struct perl_statement statement;
  struct perl_sub sub;
  __u64 next_statement;
  __u64 has_main;  // A thread's interpreter has a copy of the statement that made it.
  __u64 kind;
  __u64 name;  // A shared key: its hash, its size, and its bytes.
  __u64 package;
  __u64 file, file_size;
};

#define PERL(w) WICK_AS(struct perl_walk, (w)->script.own)
#define PERL_LAYOUT(w) WICK_AS(struct perl_layout, (w)->script.facts)

// Whether that is an interpreter. One with threads has its stack of values just before its contexts.
WICK_GLOBAL int perl_try_interpreter(wick_walker* w, __u64 interpreter) {
  if (!w) return 0;
  struct perl_walk* walk = PERL(w);
  const struct perl_layout* layout = PERL_LAYOUT(w);
  if (layout->first_interpreter && !wick_may_point(interpreter)) return 0;
  const __u64 contexts = wick_pointer(w, interpreter + layout->contexts);
  if (!wick_may_point(contexts) || !WICK_COPY(w, walk->contexts, contexts) ||
      !wick_may_point(walk->contexts.values))
    return 0;
  walk->next_statement = wick_pointer(w, interpreter + layout->statement);
  return wick_field(w, walk->contexts.values + 12, 1) == PERL_ARRAY && walk->contexts.last >= -1 &&
         walk->contexts.last <= walk->contexts.room &&
         (!layout->first_interpreter ||
          walk->contexts.values == wick_pointer(w, interpreter + layout->contexts - 8));
}

static long perl_try_place(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  if (!perl_try_interpreter(w, wick_try_thread_local(w, number))) return 0;
  w->script.process_hints[0] = wick_thread_local_place(number);
  return 1;
}

WICK_GLOBAL int perl_begin(wick_walker* w) {
  if (!w) return 0;
  const struct perl_layout* layout = PERL_LAYOUT(w);
  PERL(w)->has_main = true;
  if (!layout->first_interpreter) return perl_try_interpreter(w, w->script.base);
  __u64* place = &w->script.process_hints[0];
  if (wick_is_search_due(place)) wick_repeat(WICK_THREAD_LOCAL_PLACES, perl_try_place, w);
  const __u64 first = wick_pointer(w, w->script.base + layout->first_interpreter);
  // Before 5.36, on musl, the thread's own is out of reach.
  const __u64 own = *place % 8 == 0 ? wick_thread_local(w, *place) : first;
  PERL(w)->has_main = own == first;
  return perl_try_interpreter(w, own);
}

// Without threads a statement has a glob, whose name is the file's after two characters.
WICK_INLINE __u64 perl_file_of_statement(wick_walker* w) {
  const __u64 file = PERL(w)->statement.file;
  return PERL_LAYOUT(w)->first_interpreter ? file : wick_pointer(w, wick_pointer(w, file) + 32) + 8 + 2;
}

// Sets the hash. All closures of one sub share their operations.
WICK_GLOBAL int perl_identify(wick_walker* w) {
  if (!w) return 0;
  struct perl_walk* walk = PERL(w);
  w->script.hash = walk->kind;
  if (walk->kind != PERL_IN_SUB) return 1;
  if (!WICK_COPY(w, walk->sub, wick_pointer(w, walk->context.sub))) return 0;
  walk->name = walk->sub.name;
  walk->package = walk->sub.package;
  if (!(walk->sub.flags & PERL_HAS_OWN_NAME)) {
    const __u64 glob = wick_pointer(w, walk->sub.name);
    walk->name = wick_pointer(w, glob + 32);
    walk->package = wick_pointer(w, glob + 40);
  }
  w->script.hash = wick_mix(wick_mix(wick_mix(walk->sub.root, walk->package), walk->sub.start),
                            wick_pointer(w, walk->name));
  return 1;
}

// Reads the next context. Returns a wick_script_step, and with a frame sets its kind.
WICK_INLINE int perl_next_context(wick_walker* w) {
  struct perl_walk* walk = PERL(w);
  struct perl_contexts* contexts = &walk->contexts;
  if (contexts->last < 0) {
    if (contexts->outer)
      return WICK_COPY(w, *contexts, contexts->outer) ? WICK_SCRIPT_NO_FRAME : WICK_SCRIPT_END;
    walk->kind = PERL_IN_MAIN;
    contexts->first = 0;
    return walk->has_main || w->taken.stack.group ? WICK_SCRIPT_FRAME : WICK_SCRIPT_END;
  }
  if (!WICK_COPY(w, walk->context, contexts->first + (__u64)contexts->last-- * PERL_CONTEXT_SIZE))
    return WICK_SCRIPT_END;
  const __u8 type = walk->context.type & 0xf;
  if (type == PERL_SORT_BLOCK || (type == PERL_SUB && (walk->context.type & PERL_PATTERN_BLOCK))) {
    if (wick_open_group(&w->taken.stack)) wick_close_group(&w->taken.stack, 0);
    return WICK_SCRIPT_NO_FRAME;
  }
  if (type == PERL_SUB || type == PERL_FORMAT) {
    walk->kind = PERL_IN_SUB;
  } else if (type == PERL_EVAL && !(walk->context.type & PERL_BLOCK_EVAL)) {
    walk->kind = walk->context.required_name ? PERL_IN_REQUIRE : PERL_IN_EVAL;
  } else {
    return WICK_SCRIPT_NO_FRAME;
  }
  return WICK_SCRIPT_FRAME;
}

WICK_GLOBAL int perl_step(wick_walker* w) {
  if (!w) return WICK_SCRIPT_END;
  struct perl_walk* walk = PERL(w);
  struct wick_runtime_stack* stack = &w->taken.stack;
  if (!walk->contexts.first || stack->is_cut) return WICK_SCRIPT_END;
  const int step = perl_next_context(w);
  if (step != WICK_SCRIPT_FRAME) return step;
  const __u64 statement = walk->next_statement;
  WICK_COPY(w, walk->statement, statement);
  w->script.position = walk->statement.line;
  if (walk->kind == PERL_IN_MAIN && !walk->statement.function) {
    // The program is being compiled, or has ended, so no call of the evaluator is its own.
    if (stack->count == 0 || walk->statement.line == 0) return WICK_SCRIPT_END;
  } else if (!wick_open_group(stack)) {
    return WICK_SCRIPT_END;
  }
  if (walk->kind != PERL_IN_MAIN) {
    walk->next_statement = walk->context.statement;
    if (statement == walk->next_statement && walk->kind == PERL_IN_SUB)
      w->script.position = 0;  // It has run none yet.
    if (!walk->context.next_operation) wick_close_group(stack, 0);
  }
  if (!perl_identify(w)) return WICK_SCRIPT_NO_FRAME;
  // With `#line`, a sub's statements can be in several files.
  walk->file = walk->kind == PERL_IN_SUB && !w->script.position ? walk->sub.file : perl_file_of_statement(w);
  walk->file_size = wick_size_of_c_text(w, walk->file);
  wick_hash_path(w, walk->file, walk->file_size);
  return WICK_SCRIPT_FRAME;
}

// With the zero and the flags that follow its bytes.
WICK_INLINE int perl_put_key(wick_walker* w, __u64 key) {
  return wick_put_text(w, key + 8, wick_field(w, key + 4, 4) + 2, 1);
}

// A package may have several names, of which the first is its own.
WICK_GLOBAL __u64 perl_name_of_package(wick_walker* w) {
  if (!w) return 0;
  const __u64 package = PERL(w)->package;
  if (!(wick_field(w, package + 12, 4) & PERL_HAS_NAMES)) return 0;
  const __u64 body = wick_pointer(w, package);
  __u64 names = body + 32;
  if (PERL_LAYOUT(w)->minor < 36)
    names = wick_pointer(w, package + 16) + 8 * (wick_pointer(w, body + 24) + 1);
  const __u64 name = wick_pointer(w, names);
  return wick_field(w, names + 28, 4) ? wick_pointer(w, name) : name;
}

// The kind and the file. For a sub also the line of its first statement, its name and its package.
WICK_GLOBAL int perl_describe(wick_walker* w) {
  if (!w) return 0;
  const struct perl_walk* walk = PERL(w);
  wick_put_number(w, walk->kind);
  const int has_file = wick_put_text(w, walk->file, walk->file_size, 1);
  if (walk->kind != PERL_IN_SUB) return has_file;
  wick_put_number(w, wick_field(w, walk->sub.start + __builtin_offsetof(struct perl_statement, line), 4));
  if (!perl_put_key(w, walk->name)) return 0;
  perl_put_key(w, perl_name_of_package(w));
  return 1;
}
