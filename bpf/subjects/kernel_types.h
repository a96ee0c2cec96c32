// The kernel types that lead from a system call to its file or socket, as in bpf/kernel_types.h. libbpf
// ignores the suffix ___subject, which adds fields to a type that is declared there.
#pragma once

#include "bpf/kernel_types.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
// NOLINTBEGIN(bugprone-reserved-identifier)

struct task_struct___subject {
  struct files_struct* files;
  struct nameidata* nameidata;
  struct {
    unsigned long sp;  // x86-64.
    struct {
      unsigned long sp;
    } cpu_context;  // arm64.
  } thread;
};
struct fs_struct___subject {
  struct path pwd;
};
struct file___subject {
  void* private_data;
};
struct inode___subject {
  unsigned short i_mode;
};
struct fdtable {
  unsigned int max_fds;
  struct file** fd;
};
struct files_struct {
  struct fdtable* fdt;
};
struct nameidata {
  struct filename* name;
  struct nameidata* saved;
  int dfd;
};
struct vm_fault {
  struct vm_area_struct* vma;
  unsigned long pgoff;
  unsigned long address;  // real_address follows.
};

struct list_head___subject {
  struct list_head___subject* next;
  struct list_head___subject* prev;
};
struct rb_node___subject {
  struct rb_node___subject* rb_right;
  struct rb_node___subject* rb_left;
};
struct eventpoll {
  struct list_head___subject rdllist;
  struct {
    struct {
      struct rb_node___subject* rb_node;
    } rb_root;
  } rbr;
};
struct epitem {
  struct rb_node___subject rbn;
  struct list_head___subject rdllink;
  struct {
    struct file* file;
  } ffd;
  struct eventpoll* ep;
};
struct poll_table_entry {
  struct file* filp;
  unsigned int key;
  struct {
    void* private;
    struct list_head___subject entry;
  } wait;
};
struct poll_wqueues {
  struct poll_table_page* table;
  int inline_index;
  struct poll_table_entry inline_entries[1];
};

struct mutex___subject {
  char unused;
};
struct socket {
  struct sock* sk;
};
struct sock_common {
  __u32 skc_daddr;
  __u16 skc_dport;
  unsigned short skc_family;
  unsigned char skc_state;
  struct {
    __u8 bytes[16];
  } skc_v6_daddr;  // Only with IPv6.
};
struct sock {
  struct {
    __u32 qlen;
  } sk_receive_queue;
  __u32 sk_max_ack_backlog;
  __u16 sk_type;
  struct socket* sk_socket;
};

// NOLINTEND(bugprone-reserved-identifier)
#pragma clang attribute pop
