// Describes the function of a CRuby frame. Plain C, compiled into BPF and user space alike.
#pragma once

#include "bpf/runtimes/ruby/objects.h"

#define RUBY_DATA_WORDS 4096
#define RUBY_INTERNED (1 << 29)  // In a string's flags.
#define RUBY_SIGIL 0xe           // In an ID: whether its name begins with @, $ or the like.

// No version exports its table of names, and distributions strip the file. So this tries each variable as
// that table, in which the ID of an operator leads to its character.
static long ruby_try_symbols(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  const __u64 variable = w->script.base + RUBY_LAYOUT(w)->end_of_data - 8 * (number + 1);
  ruby_find_text(w, ruby_name_of_id(w, variable, '+'));
  if (RUBY(w)->text_size != 1 || wick_field(w, RUBY(w)->text, 1) != '+') return 0;
  w->script.process_hints[RUBY_SYMBOLS] = variable;
  return 1;
}

// The name of a class, or what a singleton class belongs to. Before 3.3 either is its first instance
// variable.
WICK_GLOBAL __u64 ruby_identity_of(wick_walker* w, __u64 module, bool is_singleton) {
  if (!w) return 0;
  const struct ruby_layout* layout = RUBY_LAYOUT(w);
  if (layout->version >= 33) return wick_pointer(w, module + (is_singleton ? layout->attached_object : 152));
  if (layout->version == 32) {
    // Its key is out of reach. But a name is interned, and what a program has computed or read is not.
    const __u64 first = wick_pointer(w, wick_pointer(w, module + 32));
    return is_singleton || (wick_pointer(w, first) & RUBY_INTERNED) ? first : 0;
  }
  const __u64 entry = wick_pointer(w, wick_pointer(w, wick_pointer(w, module + 24) + 8) + 48);
  return wick_pointer(w, entry + 8) & RUBY_SIGIL ? 0 : wick_pointer(w, entry + 16);
}

// Unless it is no class or module, and then 0.
WICK_GLOBAL __u64 ruby_flags_of_module(wick_walker* w, __u64 module) {
  if (!w) return 0;
  const __u64 type = ruby_read_object(w, module);
  return type == RUBY_CLASS || type == RUBY_MODULE ? RUBY(w)->object[0] : 0;
}

WICK_GLOBAL int ruby_put_string(wick_walker* w, __u64 value) {
  if (!w) return 0;
  ruby_find_text(w, value);
  return wick_put_bytes(w, RUBY(w)->text, RUBY(w)->text_size, 1, WICK_MAX_TEXT);
}

// The absolute path, or else the one that was given.
WICK_GLOBAL __u64 ruby_path(wick_walker* w) {
  if (!w) return 0;
  const __u64 paths = RUBY(w)->body[RUBY_PATH];
  const __u64 absolute = ruby_element(w, paths, 1);
  if (wick_may_point(absolute)) return absolute;
  const __u64 given = ruby_element(w, paths, 0);
  return given ? given : paths;
}

WICK_GLOBAL __u64 ruby_name_of_method(wick_walker* w) {
  if (!w) return 0;
  const __u64 id = wick_pointer(w, RUBY(w)->method.definition + 32);
  return ruby_name_of_id(w, w->script.process_hints[RUBY_SYMBOLS], id);
}

// The label, such as "block in sort". For a method in Ruby also its first line, the method's part of that
// label, and the path. Then whether it is a singleton's, and the name of its class.
WICK_GLOBAL int ruby_describe(wick_walker* w) {
  if (!w) return 0;
  struct ruby_walk* walk = RUBY(w);
  const struct ruby_layout* layout = RUBY_LAYOUT(w);
  wick_put_number(w, walk->is_native);
  if (walk->is_native) {
    if (wick_is_search_due(&w->script.process_hints[RUBY_SYMBOLS]))
      wick_repeat(RUBY_DATA_WORDS, ruby_try_symbols, w);
    if (!ruby_put_string(w, ruby_name_of_method(w))) return 0;
  } else {
    if (!ruby_put_string(w, walk->body[RUBY_LABEL])) return 0;
    wick_put_number(w, (__u32)walk->body[RUBY_FIRST_LINE] >> (layout->version < 32));
    ruby_put_string(w, walk->body[RUBY_BASE_LABEL]);
    ruby_put_string(w, ruby_path(w));
  }
  __u64 module = walk->method.owner;
  const __u64 flags = ruby_flags_of_module(w, module);
  const bool is_singleton = (flags & RUBY_TYPE) == RUBY_CLASS && (flags >> layout->singleton_bit % 32 & 1);
  if (is_singleton) module = ruby_identity_of(w, module, true);
  wick_put_number(w, is_singleton);
  if (ruby_flags_of_module(w, module)) ruby_put_string(w, ruby_identity_of(w, module, false));
  return 1;
}
