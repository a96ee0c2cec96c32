// Names the peer of a wait in poll, select or epoll. It is the first of these that there is:
//
// 1. The only connection that is ready, which has ended the wait. A thread that may also listen for new
//    connections waits for work, so one of its servers does not count.
// 2. The only connection in the set, unless the thread also listens for new ones.
// 3. If the set has neither kind of socket, the client that the whole process serves: it has one thread, one
//    accepted connection, and no listener. So does a PostgreSQL backend that waits on its latch for a lock.
#pragma once

#include "bpf/subjects/sockets.bpf.h"

#define POLL_READABLE 1
#define MAX_INLINE_POLL_ENTRIES 16
#define MAX_EPOLL_ITEMS 16

static __always_inline void add_to_tally(struct socket_tally* tally, __u64 sock) {
  if (tally->last != sock) tally->count++;
  tally->last = sock;
}

static __always_inline __u64 only_one(const struct socket_tally* tally) {
  return tally->count == 1 ? tally->last : 0;
}

__noinline int tally_file(struct scratch* s, __u64 file, bool waits_to_read) {
  const __u64 sock = sock_of(file);
  if (!s || !sock) return 0;
  const enum socket_role role = role_of(sock);
  if (role == SOCKET_LISTENS) s->subject.listeners++;
  if (role == SOCKET_ACCEPTED) add_to_tally(&s->subject.accepted, sock);
  if (role == SOCKET_ACCEPTED || role == SOCKET_CONNECTED) add_to_tally(&s->subject.connections, sock);
  if (waits_to_read && BPF_CORE_READ((struct sock*)sock, sk_receive_queue.qlen))
    add_to_tally(&s->subject.readable, sock);
  return 0;
}

static __always_inline void survey(struct scratch* s, __u32 steps, void* tally) {
  s->subject.connections = s->subject.accepted = s->subject.readable = (struct socket_tally){};
  s->subject.listeners = 0;
  struct loop loop = {s};
  bpf_loop(steps, tally, &loop, 0);
}

static long tally_descriptor(__u64 step, struct loop* loop) {
  struct scratch* s = loop->s;
  const __u64 file = s->subject.members[step % SURVEYED_FILES];
  if (file) tally_file(s, file, false);
  return s->subject.listeners ? LOOP_BREAK : LOOP_CONTINUE;
}

// After a survey of the set. `ready` is its only socket that is, or 0.
__noinline int name_peer_of_set(struct scratch* s, __u64 ready) {
  if (!s) return 0;
  if (s->subject.listeners) return role_of(ready) == SOCKET_ACCEPTED && name_peer(s, ready);
  if (name_peer(s, ready)) return 1;
  if (s->subject.connections.count) return name_peer(s, only_one(&s->subject.connections));
  const struct task_struct* task = (struct task_struct*)s->task;
  if (BPF_CORE_READ(task, signal, live.counter) != 1) return 0;
  // No table of descriptors is shorter.
  const void* files = BPF_CORE_READ(waiting_task(s), files, fdt, fd);
  if (bpf_probe_read_kernel(s->subject.members, sizeof(s->subject.members), files)) return 0;
  survey(s, SURVEYED_FILES, tally_descriptor);
  return !s->subject.listeners && name_peer(s, only_one(&s->subject.accepted));
}

static __always_inline const struct poll_table_entry* poll_entry(__u64 queues, __u64 index) {
  return (void*)(queues + bpf_core_field_offset(struct poll_wqueues, inline_entries) +
                 index * bpf_core_type_size(struct poll_table_entry));
}

// The struct poll_wqueues is on the stack, and its first entry points back to it. One that an earlier call
// has left there is on no wait queue.
static long look_for_poll(__u64 step, struct loop* loop) {
  struct scratch* s = loop->s;
  const __u64 queues = call_word(s, step);
  const struct poll_table_entry* first = poll_entry(queues, 0);
  if ((__u64)&first->wait.private != address_of_call_word(s, step)) return LOOP_CONTINUE;
  if (BPF_CORE_READ(first, wait.entry.next, prev) != &first->wait.entry) return LOOP_CONTINUE;
  s->subject.found = queues;
  return LOOP_BREAK;
}

static long tally_poll_entry(__u64 step, struct loop* loop) {
  const struct poll_table_entry* entry = poll_entry(loop->s->subject.set, step);
  tally_file(loop->s, (__u64)BPF_CORE_READ(entry, filp), BPF_CORE_READ(entry, key) & POLL_READABLE);
  return LOOP_CONTINUE;
}

// The entries hold their files, whatever has become of the descriptors. Only the first nine are on the stack.
__noinline int name_polled_peer(struct scratch* s) {
  if (!s) return 0;
  const struct poll_wqueues* queues = (struct poll_wqueues*)search_call_frames(s, look_for_poll);
  if (!queues || BPF_CORE_READ(queues, table)) return 0;
  s->subject.set = (__u64)queues;
  survey(s, below(BPF_CORE_READ(queues, inline_index), MAX_INLINE_POLL_ENTRIES), tally_poll_entry);
  return name_peer_of_set(s, only_one(&s->subject.readable));
}

// The set is read without its lock, so an item may have left it.
static __always_inline __u64 file_of_item(const struct scratch* s, __u64 address) {
  const struct epitem* item = (struct epitem*)address;
  return (__u64)BPF_CORE_READ(item, ep) == s->subject.set ? (__u64)BPF_CORE_READ(item, ffd.file) : 0;
}

static __always_inline void add_member(struct scratch* s, const struct rb_node___subject* node) {
  if (node) s->subject.members[s->subject.member_count++ % SURVEYED_FILES] = (__u64)node;
}

// Goes through the tree level by level, until it meets a listener.
static long tally_epoll_item(__u64 step, struct loop* loop) {
  struct scratch* s = loop->s;
  if (step >= s->subject.member_count) return LOOP_BREAK;
  const struct rb_node___subject* node = (void*)s->subject.members[step % SURVEYED_FILES];
  add_member(s, BPF_CORE_READ(node, rb_left));
  add_member(s, BPF_CORE_READ(node, rb_right));
  tally_file(s, file_of_item(s, (__u64)node - bpf_core_field_offset(struct epitem, rbn)), false);
  return s->subject.listeners ? LOOP_BREAK : LOOP_CONTINUE;
}

__noinline int name_epolled_peer(struct scratch* s, __u64 file) {
  if (!s || !file) return 0;
  const struct eventpoll* set = (struct eventpoll*)private_data_of(file);
  s->subject.set = (__u64)set;
  const struct list_head___subject* first = BPF_CORE_READ(set, rdllist.next);
  __u64 ready = 0;
  if (first != &set->rdllist && first == BPF_CORE_READ(set, rdllist.prev))
    ready = sock_of(file_of_item(s, (__u64)first - bpf_core_field_offset(struct epitem, rdllink)));
  if (role_of(ready) == SOCKET_ACCEPTED) return name_peer(s, ready);
  s->subject.member_count = 0;
  add_member(s, BPF_CORE_READ(set, rbr.rb_root.rb_node));
  survey(s, MAX_EPOLL_ITEMS, tally_epoll_item);
  return s->subject.member_count <= MAX_EPOLL_ITEMS && name_peer_of_set(s, ready);
}
