// The state of a walk over CRuby's frames, and the objects that it reads. Plain C, compiled into BPF and user
// space alike.
#pragma once

#include "bpf/runtimes/interpreter/interface.h"
#include "bpf/runtimes/ruby/layout.h"

enum ruby_hint { RUBY_CONTEXT_PLACE, RUBY_SYMBOLS, RUBY_EVALUATOR_RESUME };

struct ruby_context {
  __u64 stack, stack_words, frame, tag;
};

struct ruby_frame {
  __u64 pc, sp, code, self, environment;
};

// What an environment pointer has at and below it.
struct ruby_environment {
  __u64 method, outer, flags;
};

struct ruby_method {
  __u64 flags, defined_class, definition, called_name, owner;
};

enum ruby_body_word {
  RUBY_SIZES,
  RUBY_INSTRUCTIONS,
  RUBY_PATH = 8,
  RUBY_BASE_LABEL,
  RUBY_LABEL,
  RUBY_FIRST_LINE
};

struct ruby_tags {
  __u64 next;
  __u64 last;
  __u64 resume;  // Where the evaluator goes on after a throw.
  __u32 count;
  __u32 word;    // Of the stack: the next to look at.
  __u32 wanted;  // So many are to be taken for the next group.
  __u32 merged;  // So many groups share their anchor with the next.
};

struct ruby_walk {
  struct ruby_context context;
  struct ruby_frame frame;
  struct ruby_environment environment;
  struct ruby_method method;
  struct ruby_tags tags;
  __u64 is_native;  // The method is written in C.
  __u64 body[20];
  __u64 object[10];
  __u64 text, text_size;
};

#define RUBY(w) WICK_AS(struct ruby_walk, (w)->script.own)
#define RUBY_LAYOUT(w) WICK_AS(struct ruby_layout, (w)->script.facts)

#define RUBY_TYPE 0x1f
#define RUBY_CLASS 2
#define RUBY_MODULE 3
#define RUBY_STRING 5
#define RUBY_ARRAY 7
#define RUBY_INTERNAL_TYPE 0xf01f
#define RUBY_SPECIAL_VARIABLES 0x201a
#define RUBY_METHOD 0x601a
#define RUBY_CODE 0x701a
#define RUBY_EMBEDDING (1 << 13)  // Set if an array holds its contents itself, or if a string does not.

// Reads the five words that each object has. Returns its type, or 0.
WICK_INLINE __u64 ruby_read_object(wick_walker* w, __u64 value) {
  __u64* object = RUBY(w)->object;
  if (!wick_may_point(value)) return 0;
  wick_read_memory(WICK_MEMORY(w), object, 5 * sizeof(*object), value);
  return object[0] & RUBY_TYPE;
}

// 0 unless that is an array with such an element.
WICK_INLINE __u64 ruby_element(wick_walker* w, __u64 array, __u64 index) {
  const __u64* object = RUBY(w)->object;
  if (ruby_read_object(w, array) != RUBY_ARRAY) return 0;
  const bool is_embedded = object[0] & RUBY_EMBEDDING;
  if (index >= (is_embedded ? object[0] >> 15 & 0x7f : object[2])) return 0;
  return wick_pointer(w, (is_embedded ? array + 16 : object[4]) + 8 * index);
}

// Sets the walk's text, which is empty unless that is a string.
WICK_INLINE void ruby_find_text(wick_walker* w, __u64 value) {
  struct ruby_walk* walk = RUBY(w);
  walk->text_size = 0;
  if (ruby_read_object(w, value) != RUBY_STRING) return;
  const bool is_embedded = !(walk->object[0] & RUBY_EMBEDDING);
  const bool has_size_in_flags = is_embedded && RUBY_LAYOUT(w)->version < 32;
  walk->text_size = has_size_in_flags ? walk->object[0] >> 14 & 31 : walk->object[2];
  walk->text = is_embedded ? value + 24 : walk->object[3];
  if (has_size_in_flags) walk->text -= 8;
}

// The string of an ID, by the table that `symbols` points to.
WICK_INLINE __u64 ruby_name_of_id(wick_walker* w, __u64 symbols, __u64 id) {
  const __u64 serial = id < 1024 ? id : id >> 4;  // Only operators are so low, and they have no flags.
  return ruby_element(w, ruby_element(w, wick_pointer(w, symbols), serial / 512), serial % 512 * 2);
}
