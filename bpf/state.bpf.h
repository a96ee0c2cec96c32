// What all programs share: the control word, the ring, each CPU's statistics and each context's scratch
// space.
//
// Two habits keep the verifier's work small, and the same from Linux 6.1 on. Loop state lives in the scratch
// space, whose contents it does not track. Large steps are global functions, which it checks once each; they
// take the scratch space, and kernel pointers as plain numbers. Calls may nest only eight deep.
#pragma once

#include <linux/elf.h>

#include "bpf/kernel_types.h"
#include "bpf/registers.bpf.h"
#include "bpf/shared.h"
#include "bpf/subjects/search.h"

#define SECOND 1000000000ULL
#define RECENT_MAPPINGS 8
#define SEARCHED_CODE 1024  // So many bytes before an instruction, for its function's prologue.

// Whatever the rate and the depth of the stacks, programs take at most a quarter of a CPU, after a burst of
// 50 ms.
#define TIME_EARNED_IN 4
#define MAX_DEBT (TIME_EARNED_IN * 50000000ULL)
// No walk takes so long. The rest was a pause of the virtual machine, which must not cost later stacks.
#define LONGEST_RUN 20000000ULL

// The VMA or the gap that holds an address.
struct vma_range {
  __u64 vma;
  __u64 first;
  __u64 last;
};

struct path_cursor {
  __u64 dentry;
  __u64 mount;
};

struct gnu_hash_table {
  __u32 buckets;
  __u32 first_symbol;
  __u32 filter_words;
  __u32 filter_shift;
};

// A search of a loaded file's dynamic symbols.
struct exports {
  __u64 cursor;
  __u64 header;
  __u64 bias;
  __u64 dynamic;
  __u64 hashes;
  __u64 symbols;
  __u64 end_of_data;
  __u64 found;
  __u64 found_size;
  __u32 wanted;
  __u32 chain;
  bool is_unreadable;  // A look-up met a page that is not in memory.
  union {
    Elf64_Ehdr elf;
    Elf64_Phdr segment;
    struct gnu_hash_table table;
  };
};

// The last frame that a walk has left by the frame pointer.
struct left_frame {
  __u64 pc;
  __u64 sp;
  __u64 link;   // The link register of a leaf on arm64.
  __u64 start;  // Of its mapping.
  __u64 end;
  __u64 length;  // Of the code before it that is searched.
  bool is_leaf;
  bool is_first;  // Of its chain.
  bool is_found;
};

// The interpreter that a walk has met, and the signs of an engine.
struct found_runtime {
  __u64 base;  // What its facts count from. 0 until there is one.
  struct wick_mapping code;
  bool is_taken;    // Its frames have been.
  bool may_search;  // For the interpreter that generated code belongs to.
  bool is_leaf_generated;
  bool may_have_engine;
  __u64 engine_at;  // An address in an engine's file, or 0.
  union {
    struct wick_interpreter_facts facts;
    union wick_rule_words parts[sizeof(struct wick_interpreter_facts) / sizeof(union wick_rule_words)];
  };
};

// A walk that has stopped for a table, while a guess goes on from there.
struct scouting {
  bool is_on;
  bool has_gap;
  __u32 depth;
  __u64 hash;
  struct wick_walk walk;
};

// While this stays the same, so do a process's mappings and their tables.
struct memory_version {
  __u64 mm;
  __u32 pid;
  __u32 execs;
  __u32 changes;
  __u32 files;
};

// It is also the wick_walker of bpf/unwind/walker.h, which describes those members.
struct scratch {
  __u32 active;  // As in wick_control.
  __u32 context;
  bool is_over_budget;
  bool has_gap;
  bool is_gap_next;
  __u64 task;  // Whose stack is taken.
  __u64 mm;
  __u64 hash;
  struct wick_count_key key;
  struct wick_count count;
  struct wick_stall stall;
  union {
    __u64 slot;  // Of a sample.
    struct {
      __u64 address, bytes, weight;
    } picked;  // A page fault.
  };
  struct saved_registers saved;
  struct wick_walk walk;
  union wick_rule_words rule;
  __u64 cgroup_sent;  // The mark of the last one.

  struct wick_code_mapping mapping;  // The last one found.
  struct memory_version version;     // Of the next three.
  __u32 program;
  __u64 recent_count;
  struct wick_code_mapping recent[RECENT_MAPPINGS];
  struct vma_range range;
  __u64 pivots[15];
  struct wick_file_key file_key;
  struct wick_stack_record stack;

  struct path_cursor path;
  struct path_cursor path_top;  // The root that the path is to begin at.
  struct wick_file_record file;
  __u64 copy_cursor;
  __u64 copy_serial;
  __u64 cgroup_cursor;
  union {
    struct {
      union {
        struct {
          struct wick_stack_memory stretch;
          __u8 code_before[SEARCHED_CODE + sizeof(__u32)];
          struct wick_engine_step step;
        };
        struct wick_script_walk script;
      };
      struct wick_engine engine;
      struct scouting scouting;
    };
    struct wick_mappings_record copy;
    struct wick_cgroup_record cgroup;
    struct subject_search subject;
    struct wick_count_record size;
    struct wick_fault_record fault;
    struct wick_write_record write;
  };
  union {
    struct left_frame left;  // During a walk.
    struct exports exports;  // After it.
    struct wick_wait_record open_wait;
    struct wick_open_count_record open_count;
  };
  struct found_runtime runtime;
  union {
    struct wick_weave_span span;
    struct wick_call_weave calls;
  };
  struct wick_runtime_record taken;
};
_Static_assert(sizeof(struct scratch) <= 32768, "the kernel's limit for a value on each CPU");

volatile struct wick_control control;
struct wick_runs pooled_runs[WICK_POOLED_SCRATCHES];

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct wick_cpu);
} cpus SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, WICK_CONTEXTS);
  __type(key, __u32);
  __type(value, struct scratch);
} scratches SEC(".maps");

// The same scratch space. Linux 6.1 takes map keys and values from map memory, but not from an argument.
static __always_inline struct scratch* as_map_memory(const struct scratch* s) {
  if (!s) return NULL;
  const __u32 context = s->context;
  return bpf_map_lookup_elem(&scratches, &context);
}

static __always_inline struct wick_cpu* this_cpu(void) {
  const __u32 cpu = bpf_get_smp_processor_id();
  return bpf_map_lookup_elem(&cpus, &cpu);
}

static __always_inline void count_loss(enum wick_loss loss, __u64 amount) {
  struct wick_cpu* cpu = this_cpu();
  if (cpu) __sync_fetch_and_add(&cpu->lost[loss], amount);
}

// Only an atomic add whose result is used is a memory barrier on arm64.
static __always_inline void count_run(struct wick_cpu* cpu, enum wick_context context) {
  __u64 before = __sync_fetch_and_add(&cpu->runs[context], 1);
  barrier_var(before);
}

// Between these two a program may write counts and stacks. The daemon changes control.active and then waits
// for every run that is under way; the atomic add orders the start of the run before the read of that word.
static __always_inline struct scratch* begin_run(struct wick_cpu* cpu, enum wick_context context, __u64 now) {
  const __u32 key = context;
  struct scratch* s = bpf_map_lookup_elem(&scratches, &key);
  if (!s) return NULL;
  count_run(cpu, context);
  s->active = control.active;
  s->context = context;
  s->is_over_budget = cpu->paid_until > now + MAX_DEBT;
  return s;
}

static __always_inline void leave_run(struct wick_cpu* cpu, enum wick_context context) {
  count_run(cpu, context);
}

static __always_inline void end_run(struct wick_cpu* cpu, enum wick_context context, __u64 began) {
  const __u64 spent = bpf_ktime_get_ns() - began;
  cpu->nanoseconds[context] += spent;
  cpu->paid_until = (cpu->paid_until > began ? cpu->paid_until : began) +
                    (spent < LONGEST_RUN ? spent : LONGEST_RUN) * TIME_EARNED_IN;
  leave_run(cpu, context);
}

static __always_inline bool ring_is_fuller_than(__u32 quarters) {
  return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) * 4 >
         bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) * quarters;
}

// The daemon reads the ring once a second anyway. Waking it costs more than a sample does.
static __always_inline __u64 wake_if_filling(void) {
  return ring_is_fuller_than(1) ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

// What bpf_loop passes to its callbacks.
struct loop {
  struct scratch* s;
};
enum { LOOP_CONTINUE, LOOP_BREAK };

// `index`, or else `limit - 1`.
static __always_inline __u64 below(__u64 index, const __u64 limit) { return wick_at_most(index, limit - 1); }
