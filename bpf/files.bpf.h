// Gives each executable file an id, and tells the daemon where to find a new one.
#pragma once

#include "bpf/tasks.bpf.h"
#include "bpf/vma.bpf.h"

#define MAX_PATH_STEPS 128
#define CTIME_QUERIED (1U << 31)   // From 6.13, stat sets it.
#define MAY_BE_BACKING (3U << 24)  // FMODE_BACKING has been each of these bits, and so have other flags.

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, struct wick_file_key);
  __type(value, struct wick_file);
} files SEC(".maps");

const volatile __u64 page_size;
const volatile __u64 page_shift;

__u64 files_met;

// The daemon sets it before the first sample.
volatile struct wick_file vdso;

static __always_inline void read_file_key(struct wick_file_key* key, struct inode* inode) {
  key->inode = BPF_CORE_READ(inode, i_ino);
  key->size = BPF_CORE_READ(inode, i_size);
  key->device = BPF_CORE_READ(inode, i_sb, s_dev);
  key->generation = BPF_CORE_READ(inode, i_generation);
  if (bpf_core_field_exists(inode->i_mtime_sec)) {
    key->modified_seconds = BPF_CORE_READ(inode, i_mtime_sec);
    key->modified_nanoseconds = BPF_CORE_READ(inode, i_mtime_nsec);
  } else if (bpf_core_field_exists(inode->__i_mtime)) {
    key->modified_seconds = BPF_CORE_READ(inode, __i_mtime.tv_sec);
    key->modified_nanoseconds = BPF_CORE_READ(inode, __i_mtime.tv_nsec);
  } else {
    key->modified_seconds = BPF_CORE_READ(inode, i_mtime.tv_sec);
    key->modified_nanoseconds = BPF_CORE_READ(inode, i_mtime.tv_nsec);
  }
  if (bpf_core_field_exists(inode->i_ctime_sec)) {
    key->changed_seconds = BPF_CORE_READ(inode, i_ctime_sec);
    key->changed_nanoseconds = BPF_CORE_READ(inode, i_ctime_nsec) & ~CTIME_QUERIED;
  } else if (bpf_core_field_exists(inode->__i_ctime)) {
    key->changed_seconds = BPF_CORE_READ(inode, __i_ctime.tv_sec);
    key->changed_nanoseconds = BPF_CORE_READ(inode, __i_ctime.tv_nsec);
  } else {
    key->changed_seconds = BPF_CORE_READ(inode, i_ctime.tv_sec);
    key->changed_nanoseconds = BPF_CORE_READ(inode, i_ctime.tv_nsec);
  }
}

static __always_inline void make_anonymous_key(struct scratch* s, __u64 address) {
  struct task_struct* task = (struct task_struct*)s->task;
  s->file_key = (struct wick_file_key){.inode = address >> 32,
                                       .size = BPF_CORE_READ(task, group_leader, start_boottime),
                                       .modified_seconds = BPF_CORE_READ(task, self_exec_id),
                                       .device = WICK_ANONYMOUS_DEVICE,
                                       .generation = s->key.pid};
  const struct mm_struct* mm = (struct mm_struct*)s->mm;
  if (address == (__u64)BPF_CORE_READ(mm, context.vdso)) s->file_key.device = WICK_OTHER_VDSO_DEVICE;
}

static struct path_cursor own_root;  // The daemon's root folder.

static __always_inline struct path_cursor place_of(const struct path* path) {
  return (struct path_cursor){(__u64)BPF_CORE_READ(path, dentry),
                              (__u64)BPF_CORE_READ(path, mnt) - bpf_core_field_offset(struct mount, mnt)};
}

// Appends one component, or crosses one mount point, on the way up to s->path_top or else to the root of the
// mount namespace.
static long climb_path(__u64 step, struct loop* loop) {
  (void)step;
  struct scratch* s = loop->s;
  struct dentry* dentry = (struct dentry*)s->path.dentry;
  struct mount* mount = (struct mount*)s->path.mount;
  if (s->path.dentry == s->path_top.dentry && s->path.mount == s->path_top.mount) {
    s->file.path_is_whole = 1;
    return LOOP_BREAK;
  }
  if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
    s->path.mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
    s->path.dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
    s->file.path_is_whole = s->path.mount == (__u64)mount;
    return s->file.path_is_whole ? LOOP_BREAK : LOOP_CONTINUE;
  }
  if (s->file.path_size >= WICK_PATH_SIZE) return LOOP_BREAK;
  const unsigned char* name = BPF_CORE_READ(dentry, d_name.name);
  const long size = bpf_probe_read_kernel_str(s->file.path + below(s->file.path_size, WICK_PATH_SIZE),
                                              WICK_COMPONENT_SIZE, name);
  if (size <= 0) return LOOP_BREAK;
  s->file.path_size += size;
  s->path.dentry = (__u64)BPF_CORE_READ(dentry, d_parent);
  return s->path.dentry == (__u64)dentry ? LOOP_BREAK : LOOP_CONTINUE;  // A memfd is its own parent.
}

// The path by which the process opened the file. From Linux 6.7 a mapping on an overlay has its layer's file,
// and that path follows the struct. There must then be one on a file system that is stacked higher.
// struct backing_file goes unnamed: libbpf seeks a missing type in modules, which needs CAP_SYS_ADMIN.
static __always_inline const struct path* path_for_user(const struct file* file) {
  if (!(BPF_CORE_READ(file, f_mode) & MAY_BE_BACKING)) return &file->f_path;
  const struct path* user_path = (const void*)file + bpf_core_type_size(struct file);
  const struct super_block* upper = BPF_CORE_READ(user_path, mnt, mnt_sb);
  const bool is_backing =
      upper == BPF_CORE_READ(user_path, dentry, d_sb) &&
      BPF_CORE_READ(upper, s_stack_depth) > BPF_CORE_READ(file, f_inode, i_sb, s_stack_depth);
  return is_backing ? user_path : &file->f_path;
}

static __always_inline __u64 id_of_mount(const struct vfsmount* inner) {
  const struct mount* mount = (const void*)inner - bpf_core_field_offset(struct mount, mnt);
  return (__u32)BPF_CORE_READ(mount, mnt_id);
}

// Enters s->file_key in the map if it is new, and announces it. Reserving the record first keeps it ahead of
// any record in which another CPU uses the new id.
static __always_inline void announce_file(struct scratch* s, __u64 address, __u64 start, __u64 end) {
  struct file* file = (struct file*)address;
  struct task_struct* task = (struct task_struct*)s->task;
  const struct path* path = path_for_user(file);
  s->path = place_of(path);
  s->path_top = own_root;
  s->file.mounts =
      id_of_mount(BPF_CORE_READ(path, mnt)) << 32 | id_of_mount(BPF_CORE_READ(task, fs, root.mnt));
  s->file.path_size = 0;
  s->file.path_is_whole = 0;
  struct loop loop = {s};
  bpf_loop(file ? MAX_PATH_STEPS : 0, climb_path, &loop, 0);

  const __u32 first_id = WICK_VDSO_FILE + 1;
  struct wick_file* known = bpf_map_lookup_elem(&files, &s->file_key);
  // Not on the stack: the deepest chain of calls leads here, and Linux 6.1 gives it 512 bytes in all.
  struct wick_file* entry = &s->mapping.file;
  *entry = (struct wick_file){
      .id = known ? known->id : first_id + __sync_fetch_and_add(&files_met, 1) % (WICK_FILE_ID_MASK - 1)};
  s->file.type = WICK_RECORD_FILE;
  s->file.id = entry->id;
  s->file.key = s->file_key;
  s->file.is_stacked = BPF_CORE_READ(file, f_inode, i_sb, s_stack_depth) > 0;
  s->file.start = start;
  s->file.end = end;
  s->file.tid = s->key.tid;
  s->file.uid = BPF_CORE_READ(task, cred, uid.val);
  s->file.gid = BPF_CORE_READ(task, cred, gid.val);

  void* record = bpf_ringbuf_reserve(&ring, sizeof(s->file), 0);
  if (!record) return;
  bpf_probe_read_kernel(record, sizeof(s->file), &s->file);
  if (known) {
    known->announce_again = 0;
  } else if (bpf_map_update_elem(&files, &s->file_key, entry, BPF_NOEXIST)) {
    bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
    return;
  }
  bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);  // The process may be about to exit.
}

// Sets s->mapping.file for a struct file that is mapped from `start` to `end`, or with none for generated
// code or a vDSO.
__noinline int identify_file(struct scratch* s, __u64 file, __u64 start, __u64 end) {
  s = as_map_memory(s);
  if (!s) return 0;
  if (file) {
    read_file_key(&s->file_key, BPF_CORE_READ((struct file*)file, f_inode));
  } else {
    make_anonymous_key(s, start);
  }
  const struct wick_file* entry = bpf_map_lookup_elem(&files, &s->file_key);
  if (!entry || entry->announce_again) {
    announce_file(s, file, start, end);
    entry = bpf_map_lookup_elem(&files, &s->file_key);
  }
  s->mapping.file = entry ? *entry : (struct wick_file){.id = WICK_NO_FILE, .state = WICK_TABLE_FAILED};
  return 0;
}

// Sets s->mapping to the part of a mapping that is in the same file of generated code as `address`. Such a
// file needs no table.
static __always_inline void enter_generated_code(struct scratch* s, __u64 address, __u64 start, __u64 end) {
  const __u64 base = address >> 32 << 32;
  if (start < base) start = s->range.first = base;
  if (end - base > 1ULL << 32) end = base + (1ULL << 32);
  identify_file(s, 0, start, end);
  const __u32 id = s->mapping.file.id;
  s->mapping.file = (struct wick_file){.id = id, .state = WICK_TABLE_READY, .is_generated = 1};
  s->mapping.range = (struct wick_mapping){start, end, start - base, id};
}

// Sets s->mapping.range for memory from `start` to `end`, if that lies where the program's code was loaded.
// Loaders for huge pages put a copy of the code there. Returns whether it does.
__noinline int overlaps_program(struct scratch* s, __u64 start, __u64 end) {
  if (!s) return 0;
  const struct mm_struct* mm = (struct mm_struct*)s->mm;
  const __u64 first_page = BPF_CORE_READ(mm, start_code) & -page_size;
  if (end <= first_page || start >= BPF_CORE_READ(mm, end_code)) return 0;
  if (start < first_page) start = first_page;
  s->mapping.range = (struct wick_mapping){start, end, (start - first_page) | WICK_UNPLACED, WICK_NO_FILE};
  return end - first_page < 1ULL << 32;
}

// Completes s->mapping after overlaps_program(). Returns whether that memory is taken for the program's.
static __always_inline bool enter_moved_code(struct scratch* s) {
  const struct mm_struct* mm = (struct mm_struct*)s->mm;
  identify_file(s, (__u64)BPF_CORE_READ(mm, exe_file), 0, 0);
  s->mapping.range.file = s->mapping.file.id;
  return s->mapping.file.state == WICK_TABLE_MISSING || wick_place_mapping(&s->mapping);
}

// Sets s->range, and if `address` is in code s->mapping too. Returns whether it is.
__noinline int find_code_mapping(struct scratch* s, __u64 address) {
  if (!s || !find_vma_range(s, address) || !s->range.vma) return 0;
  struct vm_area_struct* vma = (struct vm_area_struct*)s->range.vma;
  struct mm_struct* mm = (struct mm_struct*)s->mm;
  const __u64 flags = BPF_CORE_READ(vma, vm_flags);
  if (!(flags & VM_EXEC)) return 0;
  const __u64 start = BPF_CORE_READ(vma, vm_start);
  const __u64 end = BPF_CORE_READ(vma, vm_end);
  if (address < start || address >= end || BPF_CORE_READ(vma, vm_mm) != mm) return 0;

  const __u64 file = (__u64)BPF_CORE_READ(vma, vm_file);
  if ((!file || (flags & VM_HUGETLB)) && overlaps_program(s, start, end) &&
      address >= s->mapping.range.start && enter_moved_code(s)) {
    return 1;
  }
  const __u64 offset = file ? BPF_CORE_READ(vma, vm_pgoff) * page_size : 0;
  // Loaders map files privately. Shared code is a JIT's, which changes and has no table.
  if (file && !(flags & VM_SHARED) && offset + (end - start) <= 1ULL << 32) {
    identify_file(s, file, start, end);
  } else if (start != (__u64)BPF_CORE_READ(mm, context.vdso)) {
    enter_generated_code(s, address, start, end);
    return 1;
  } else if (start < 1ULL << 32) {
    identify_file(s, 0, start, end);
  } else {
    s->mapping.file = *(struct wick_file*)&vdso;
  }
  s->mapping.range = (struct wick_mapping){start, end, offset, s->mapping.file.id};
  return 1;
}
