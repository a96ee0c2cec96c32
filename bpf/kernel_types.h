// The few kernel types that the programs read. libbpf relocates each field by name when it loads them, so the
// build needs no BTF, and the order and completeness of the fields here do not matter.
#pragma once

// clang-format off
#include <linux/types.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
// clang-format on
#include <stdbool.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#define TASK_RUNNING 0
#define TASK_INTERRUPTIBLE 1
#define TASK_DEAD 0x80
#define PF_IO_WORKER 0x00000010
#define PF_FORKNOEXEC 0x00000040
#define PF_USER_WORKER 0x00004000
#define PF_KTHREAD 0x00200000
#define VM_EXEC 0x00000004
#define VM_SHARED 0x00000008
#define VM_HUGETLB 0x00400000
#define SIGNAL_GROUP_EXIT 0x00000004
#define MM_FILEPAGES 0
#define MM_ANONPAGES 1
#define MM_SHMEMPAGES 3

struct qstr {
  const unsigned char* name;
};
struct dentry {
  struct super_block* d_sb;
  struct dentry* d_parent;
  struct qstr d_name;
};
struct vfsmount {
  struct dentry* mnt_root;
  struct super_block* mnt_sb;
};
struct mount {
  struct mount* mnt_parent;
  struct dentry* mnt_mountpoint;
  struct vfsmount mnt;
  int mnt_id;
};
struct path {
  struct vfsmount* mnt;
  struct dentry* dentry;
};
struct fs_struct {
  struct path root;
};
struct super_block {
  __u32 s_dev;
  int s_stack_depth;
};
struct timespec64 {
  __s64 tv_sec;
  long tv_nsec;
};
struct inode {
  unsigned long i_ino;
  __s64 i_size;
  __u32 i_generation;
  struct super_block* i_sb;
  struct timespec64 i_mtime;    // Up to 6.6.
  struct timespec64 __i_mtime;  // NOLINT(bugprone-reserved-identifier): 6.7 to 6.10.
  __s64 i_mtime_sec;            // From 6.11.
  __u32 i_mtime_nsec;
  struct timespec64 i_ctime;    // Up to 6.5.
  struct timespec64 __i_ctime;  // NOLINT(bugprone-reserved-identifier): 6.6 to 6.10.
  __s64 i_ctime_sec;            // From 6.11.
  __u32 i_ctime_nsec;
};
struct file {
  struct path f_path;
  struct inode* f_inode;
  unsigned int f_mode;
};

enum maple_type { maple_leaf_64 = 1, maple_range_64, maple_arange_64 };
struct maple_range_64 {
  unsigned long pivot[15];
  void* slot[16];
};
struct maple_arange_64 {
  unsigned long pivot[9];
  void* slot[10];
};
struct maple_tree {
  void* ma_root;
};
typedef struct {
  void* vdso;
} mm_context_t;
typedef struct seqcount {
  unsigned int sequence;
} seqcount_t;
struct mm_struct___before_6_14 {  // NOLINT(bugprone-reserved-identifier): libbpf ignores the suffix.
  int mm_lock_seq;                // From 6.4.
};
typedef struct {
  __s64 counter;
} atomic64_t;
struct mm_rss_stat {
  atomic64_t count[4];
};
struct mm_struct___before_6_2 {  // NOLINT(bugprone-reserved-identifier)
  struct mm_rss_stat rss_stat;
};
struct percpu_counter {
  __s64 count;
};
struct mm_struct {
  struct percpu_counter rss_stat[4];
  unsigned long hiwater_rss;
  seqcount_t mm_lock_seq;
  struct maple_tree mm_mt;
  unsigned long exec_vm;
  unsigned long start_code;
  unsigned long end_code;
  unsigned long start_stack;
  struct file* exe_file;
  mm_context_t context;
};
struct vm_area_struct {
  unsigned long vm_start;
  unsigned long vm_end;
  unsigned long vm_flags;
  unsigned long vm_pgoff;
  struct mm_struct* vm_mm;
  struct file* vm_file;
};

struct ns_common {
  unsigned int inum;
};
struct pid_namespace {
  struct ns_common ns;
};
struct upid {
  int nr;
  struct pid_namespace* ns;
};
struct pid {
  unsigned int level;
  struct upid numbers[1];
};
struct kernfs_node {
  const char* name;
  __u64 id;
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
};
struct cgroup {
  struct cgroup_subsys_state self;
  struct kernfs_node* kn;
};
enum cgroup_subsys_id { memory_cgrp_id };
struct page_counter {
  atomic64_t usage;
  unsigned long max;
};
struct mem_cgroup {
  struct cgroup_subsys_state css;
  struct page_counter memory;
};
struct css_set {
  struct cgroup_subsys_state* subsys[1];
  struct cgroup* dfl_cgrp;
};
typedef struct {
  __u32 val;
} kuid_t;
typedef struct {
  __u32 val;
} kgid_t;
struct cred {
  kuid_t uid;
  kgid_t gid;
};
struct sched_entity {
  __u64 sum_exec_runtime;
  struct cfs_rq* cfs_rq;
};
struct rq {
  __u64 clock;
  __u64 clock_task;
  __u64 clock_pelt;
  unsigned long lost_idle_time;
  __u64 prev_steal_time;
  __u64 prev_steal_time_rq;
};
struct cfs_rq {
  struct rq* rq;
  int throttle_count;
  __u64 throttled_clock_pelt;
};
struct sched_info {
  __u64 last_queued;
};
struct pt_regs {
  unsigned long di, si, dx, orig_ax, ip;  // x86-64.
  __u64 regs[31], orig_x0, pc;            // arm64.
  __u64 sp;
  __s32 syscallno;
};
struct uprobe_task {
  unsigned long vaddr;
  unsigned long xol_vaddr;
  struct uprobe* active_uprobe;
};
typedef struct {
  int counter;
} atomic_t;
struct signal_struct {
  atomic_t live;
  int nr_threads;
  unsigned int flags;
  struct task_struct* group_exec_task;
  int group_exit_code;
  unsigned long maxrss;
  struct mm_struct* oom_mm;
};
struct kernel_siginfo {
  int si_code;
};
struct thread_info {
  __u32 cpu;
};
struct thread_struct {
  unsigned long fsbase;  // On x86-64.
  struct {
    unsigned long tp_value;
  } uw;  // On arm64.
};

struct task_struct {
  struct thread_info thread_info;
  struct thread_struct thread;
  unsigned int __state;  // NOLINT(bugprone-reserved-identifier)
  int exit_state;
  int exit_code;
  int pagefault_disabled;
  int on_cpu;
  unsigned int cpu;  // Before 5.16, and in RHEL 9. Others have it in thread_info.
  bool throttled;    // From 6.18.
  struct sched_entity se;
  struct sched_info sched_info;
  unsigned int in_iowait : 1;
  unsigned int flags;
  int pid;
  int tgid;
  unsigned int in_execve : 1;
  char comm[16];
  struct fs_struct* fs;
  __u64 start_time;
  __u64 start_boottime;
  __u64 self_exec_id;
  unsigned long nvcsw;
  unsigned long nivcsw;
  struct mm_struct* mm;
  int* clear_child_tid;
  struct task_struct* group_leader;
  struct task_struct* real_parent;
  struct task_struct* parent;  // Its tracer, if it has one.
  unsigned int ptrace;
  struct signal_struct* signal;
  struct uprobe_task* utask;
  struct pid* thread_pid;
  struct css_set* cgroups;
  const struct cred* cred;
};
struct bpf_iter_meta {
  struct seq_file* seq;
};
struct bpf_iter__task {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
};

#pragma clang attribute pop
