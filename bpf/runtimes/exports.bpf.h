// Looks up what a loaded ELF file exports, in the running process's own memory, as its dynamic loader does.
//
// That needs nothing of the daemon, so it serves from a file's first sample. It fails where the loader's
// pages are not mapped, as in a child after fork.
#pragma once

#include "bpf/vma.bpf.h"

#define GNU_HASH_TAG 0x6ffffef5
#define MAX_MAPPINGS_OF_A_FILE 8
#define MAX_SEGMENTS 32
#define MAX_DYNAMIC_ENTRIES 512
#define MAX_HASH_CHAIN 64

#define READ_USER(to, address) (bpf_probe_read_user(&(to), sizeof(to), (void*)(address)) == 0)

static __always_inline __u32 gnu_hash(const char* name, const int length) {
  __u32 hash = 5381;
#pragma unroll
  for (int i = 0; i < length; i++) hash = hash * 33 + name[i];
  return hash;
}

// The address of the first page of the file in s->mapping, or 0.
static __always_inline __u64 find_elf_header(struct scratch* s) {
  s->exports.cursor = s->mapping.range.start;
#pragma nounroll
  for (int step = 0; step < MAX_MAPPINGS_OF_A_FILE && find_vma_range(s, s->exports.cursor); step++) {
    const struct vm_area_struct* vma = (struct vm_area_struct*)s->range.vma;
    if (vma && BPF_CORE_READ(vma, vm_file) && BPF_CORE_READ(vma, vm_pgoff) == 0) return s->range.first;
    s->exports.cursor = s->range.first - 1;
  }
  return 0;
}

static long read_segment(__u64 number, struct loop* loop) {
  struct exports* exports = &loop->s->exports;
  const Elf64_Phdr* segment = &exports->segment;
  if (!READ_USER(exports->segment, exports->cursor + number * sizeof(*segment))) return LOOP_BREAK;
  if (segment->p_type == PT_LOAD && segment->p_offset == 0)
    exports->bias = exports->header - segment->p_vaddr;
  if (segment->p_type == PT_LOAD) exports->end_of_data = segment->p_vaddr + segment->p_filesz;
  if (segment->p_type == PT_DYNAMIC) exports->dynamic = segment->p_vaddr;
  return LOOP_CONTINUE;
}

static long read_dynamic_entry(__u64 number, struct loop* loop) {
  struct exports* exports = &loop->s->exports;
  Elf64_Dyn entry = {};
  if (!READ_USER(entry, exports->bias + exports->dynamic + number * sizeof(entry)) || entry.d_tag == DT_NULL)
    return LOOP_BREAK;
  // glibc relocates these in place, and musl does not.
  const __u64 address = entry.d_un.d_ptr + (entry.d_un.d_ptr < exports->bias ? exports->bias : 0);
  if (entry.d_tag == GNU_HASH_TAG) exports->hashes = address;
  if (entry.d_tag == DT_SYMTAB) exports->symbols = address;
  return LOOP_CONTINUE;
}

// Prepares for look-ups in the file of s->mapping. Returns whether it has the tables.
__noinline int open_exports(struct scratch* s) {
  if (!s) return 0;
  struct exports* exports = &s->exports;
  exports->header = find_elf_header(s);
  exports->bias = exports->dynamic = exports->hashes = exports->symbols = 0;
  exports->is_unreadable = false;
  struct loop loop = {s};
  const Elf64_Ehdr* header = &exports->elf;
  if (!READ_USER(exports->elf, exports->header) || header->e_ident[EI_MAG0] != ELFMAG0 ||
      header->e_ident[EI_CLASS] != ELFCLASS64)
    return 0;
  exports->cursor = exports->header + header->e_phoff;
  bpf_loop(below(header->e_phnum, MAX_SEGMENTS), read_segment, &loop, 0);
  if (exports->dynamic) bpf_loop(MAX_DYNAMIC_ENTRIES, read_dynamic_entry, &loop, 0);
  return exports->symbols && READ_USER(exports->table, exports->hashes) && exports->table.buckets;
}

// A chain holds its symbols' hashes, whose lowest bit marks the last one.
static long try_next_symbol(__u64 step, struct loop* loop) {
  struct exports* exports = &loop->s->exports;
  __u32 hash = 0;
  exports->is_unreadable |= !READ_USER(hash, exports->cursor + step * sizeof(hash));
  if (exports->is_unreadable) return LOOP_BREAK;
  if ((hash | 1) != (exports->wanted | 1)) return hash & 1 ? LOOP_BREAK : LOOP_CONTINUE;
  const Elf64_Sym* symbol = (Elf64_Sym*)exports->symbols + exports->chain + step;
  exports->is_unreadable |= !READ_USER(exports->found, &symbol->st_value);
  exports->is_unreadable |= !READ_USER(exports->found_size, &symbol->st_size);
  if (exports->found) exports->found += exports->bias;
  return LOOP_BREAK;
}

// Sets s->exports.found to the address of the symbol with this hash. Returns whether there is one.
__noinline int find_export_by_hash(struct scratch* s, __u32 hash) {
  if (!s) return 0;
  struct exports* exports = &s->exports;
  const struct gnu_hash_table* table = &exports->table;
  const __u32* buckets = (__u32*)(exports->hashes + sizeof(*table) + table->filter_words * sizeof(__u64));
  exports->wanted = hash;
  exports->found = 0;
  exports->is_unreadable |= !READ_USER(exports->chain, buckets + hash % table->buckets);
  if (exports->is_unreadable || exports->chain < table->first_symbol) return 0;
  exports->cursor = (__u64)(buckets + table->buckets + (exports->chain - table->first_symbol));
  struct loop loop = {s};
  bpf_loop(MAX_HASH_CHAIN, try_next_symbol, &loop, 0);
  return exports->found != 0;
}

#define FIND_EXPORT(s, name) find_export_by_hash(s, gnu_hash(name, sizeof(name) - 1))
