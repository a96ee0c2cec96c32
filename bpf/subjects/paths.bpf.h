// Names the file of a wait by its path from the process's own root. Each name_* function fills in
// s->subject.record, and returns whether it has.
#pragma once

#include "bpf/files.bpf.h"
#include "bpf/subjects/calls.bpf.h"

#define CURRENT_DIRECTORY (-100)  // AT_FDCWD

static __always_inline const struct fs_struct* directories_of(const struct scratch* s) {
  const struct task_struct* task = (struct task_struct*)s->task;
  return BPF_CORE_READ(task, fs);
}

// The record's id is a hash of whole words, so the last one is filled up with 0.
static __always_inline bool set_subject_bytes(struct scratch* s, enum wick_subject_kind kind,
                                              const void* from, __u64 size) {
  struct wick_subject_record* record = &s->subject.record;
  size = below(size, sizeof(record->path));
  ((__u64*)record->path)[size / 8] = 0;
  record->kind = kind;
  record->path_size = size;
  return bpf_probe_read_kernel(record->path, size, from) == 0;
}

// Adds the struct path at `address`, if any, to the components that are in s->file.
__noinline int name_path(struct scratch* s, __u64 address) {
  if (!s) return 0;
  if (address) {
    const struct path* path = (const struct path*)address;
    const struct dentry* dentry = BPF_CORE_READ(path, dentry);
    // Pipes, eventfds, shared memory and the like are in no directory.
    if (BPF_CORE_READ(dentry, d_parent) == dentry && BPF_CORE_READ(path, mnt, mnt_root) != dentry) return 0;
    s->path_top = place_of(&directories_of(s)->root);
    s->path = place_of(path);
    s->file.path_is_whole = 0;
    struct loop loop = {s};
    bpf_loop(MAX_PATH_STEPS, climb_path, &loop, 0);
  }
  s->subject.record.path_is_whole = s->file.path_is_whole;
  return set_subject_bytes(s, WICK_SUBJECT_FILE, s->file.path, s->file.path_size);
}

__noinline int name_file(struct scratch* s, __u64 file) {
  if (!s || !file) return 0;
  s->file.path_size = 0;
  return name_path(s, (__u64)path_for_user((struct file*)file));
}

// The path that the thread is looking up or opening, as it has given it, after the directory that it is
// relative to.
__noinline int name_lookup(struct scratch* s) {
  if (!s) return 0;
  const struct nameidata* lookup = BPF_CORE_READ(waiting_task(s), nameidata);
  if (!lookup || BPF_CORE_READ(lookup, saved)) return 0;  // A lookup within another is the kernel's own.
  const char* given = NULL;  // The first member of struct filename, however that is declared.
  bpf_probe_read_kernel(&given, sizeof(given), BPF_CORE_READ(lookup, name));
  const long size = bpf_probe_read_kernel_str(s->subject.words, sizeof(s->subject.words), given);
  if (size <= 1) return 0;
  const bool is_cut = size > WICK_PATH_SIZE;
  const bool is_absolute = *(char*)s->subject.words == '/';
  given += is_cut ? size - WICK_PATH_SIZE : is_absolute;
  const long kept = bpf_probe_read_kernel_str(s->file.path, WICK_PATH_SIZE, given);
  if (kept <= 0) return 0;
  s->file.path_size = kept;
  s->file.path_is_whole = !is_cut;
  if (is_cut || is_absolute) return name_path(s, 0);

  const int directory = BPF_CORE_READ(lookup, dfd);
  const struct fs_struct___subject* fs = (void*)directories_of(s);
  if (directory == CURRENT_DIRECTORY) return name_path(s, (__u64)&fs->pwd);
  const struct file* file = (struct file*)file_at(s, directory);
  return file && name_path(s, (__u64)&file->f_path);
}

// Neither architecture saves the address of a fault with the registers, so it is taken from the struct
// vm_fault on the stack. That has the page's address and then the exact one, and agrees with its VMA.
static long look_for_fault(__u64 step, struct loop* loop) {
  struct scratch* s = loop->s;
  const __u64 address = call_word(s, step);
  if (step == 0 || (__s64)address <= 0 || address != (call_word(s, step - 1) & -page_size))
    return LOOP_CONTINUE;
  const struct vm_fault* fault =
      (void*)(address_of_call_word(s, step) - bpf_core_field_offset(struct vm_fault, address));
  const struct vm_area_struct* vma = BPF_CORE_READ(fault, vma);
  if ((__u64)BPF_CORE_READ(vma, vm_mm) != s->mm) return LOOP_CONTINUE;
  const __u64 start = BPF_CORE_READ(vma, vm_start);
  if (address >= start && address < BPF_CORE_READ(vma, vm_end) &&
      BPF_CORE_READ(fault, pgoff) == BPF_CORE_READ(vma, vm_pgoff) + (address - start) / page_size)
    s->subject.found = (__u64)fault;
  return LOOP_BREAK;
}

// What an earlier fault has left on the stack has no frame that points to it.
__noinline int name_faulting_file(struct scratch* s) {
  if (!s) return 0;
  const struct vm_fault* fault = (struct vm_fault*)search_call_frames(s, look_for_fault);
  return call_holds(s, (__u64)fault) && name_file(s, (__u64)BPF_CORE_READ(fault, vma, vm_file));
}

static __always_inline bool name_mapped_file(struct scratch* s, __u64 address) {
  if (!find_vma_range(s, address)) return false;
  const struct vm_area_struct* vma = (struct vm_area_struct*)s->range.vma;
  const __u64 file = (__u64)BPF_CORE_READ(vma, vm_file);
  return call_holds(s, file) && name_file(s, file);
}
