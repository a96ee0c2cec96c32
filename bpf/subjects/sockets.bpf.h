// Names the other end of a socket.
#pragma once

#include <bpf/bpf_endian.h>

#include "bpf/subjects/paths.bpf.h"

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_DGRAM 2
#define TCP_LISTEN 10
#define UNIX_PATH_SIZE 108

enum socket_role {
  SOCKET_NAMELESS,  // As half of a socketpair is, or a file that is no socket.
  SOCKET_LISTENS,   // For connections, or for anyone's datagrams.
  SOCKET_CONNECTED,
  SOCKET_ACCEPTED,
};

// The types of Unix sockets may be in a module, so they go unnamed. These have begun in the same way since
// Linux 5.17. struct unix_sock has a struct sock, its address, a struct path, two mutexes and its peer.
struct unix_name {
  __u32 references;
  __u32 size;  // From `family` on.
  __u16 family;
  char path[];
};

static __always_inline __u64 pointer_at(__u64 address) {
  __u64 pointer = 0;
  bpf_probe_read_kernel(&pointer, sizeof(pointer), (void*)address);
  return pointer;
}

static __always_inline __u16 family_of(__u64 sock) {
  return BPF_CORE_READ((struct sock_common*)sock, skc_family);
}

static __always_inline bool is_listening(__u64 sock) {
  return BPF_CORE_READ((struct sock_common*)sock, skc_state) == TCP_LISTEN;
}

static __always_inline __u64 unix_name_of(__u64 sock) {
  return pointer_at(sock + bpf_core_type_size(struct sock));
}

static __always_inline __u64 unix_peer_of(__u64 sock) {
  const __u64 peer =
      pointer_at(sock + bpf_core_type_size(struct sock) + sizeof(void*) + bpf_core_type_size(struct path) +
                 2ULL * bpf_core_type_size(struct mutex___subject));
  return peer && family_of(peer) == AF_UNIX ? peer : 0;
}

static __always_inline bool is_shared(__u64 unix_name) { return (__u32)pointer_at(unix_name) > 1; }

// An accepted socket shares its listener's name. A client seldom has one, and then has it alone.
static __always_inline enum socket_role role_of_unix(__u64 sock) {
  const __u64 own = unix_name_of(sock);
  const __u64 peer = unix_peer_of(sock);
  if (!peer) return own ? SOCKET_LISTENS : SOCKET_NAMELESS;
  const __u64 other = unix_name_of(peer);
  if (!own || BPF_CORE_READ((struct sock*)sock, sk_type) == SOCK_DGRAM)
    return other ? SOCKET_CONNECTED : SOCKET_NAMELESS;
  if (!other || is_shared(own)) return SOCKET_ACCEPTED;
  return is_shared(other) ? SOCKET_CONNECTED : SOCKET_NAMELESS;
}

// The struct sock of a file, or 0.
__noinline __u64 sock_of(__u64 file) {
  return file && is_socket(file) ? (__u64)BPF_CORE_READ((struct socket*)private_data_of(file), sk) : 0;
}

__noinline int role_of(__u64 sock) {
  if (!sock) return SOCKET_NAMELESS;
  const __u16 family = family_of(sock);
  if (family == AF_UNIX) return role_of_unix(sock);
  if (family != AF_INET && family != AF_INET6) return SOCKET_NAMELESS;
  if (!BPF_CORE_READ((struct sock_common*)sock, skc_dport)) return SOCKET_LISTENS;
  // An accepted socket begins as a copy of its listener.
  return BPF_CORE_READ((struct sock*)sock, sk_max_ack_backlog) ? SOCKET_ACCEPTED : SOCKET_CONNECTED;
}

static __always_inline bool name_unix_socket(struct scratch* s, __u64 sock) {
  const struct unix_name* address = (struct unix_name*)unix_name_of(sock);
  struct unix_name name;
  if (bpf_probe_read_kernel(&name, sizeof(name), address) || name.family != AF_UNIX) return false;
  return set_subject_bytes(s, WICK_SUBJECT_UNIX, address->path,
                           below(name.size - sizeof(name.family), UNIX_PATH_SIZE + 1));
}

// Each of a server's connections has another port. Sums leave it out, or they would not add up.
__noinline int name_peer(struct scratch* s, __u64 sock) {
  const enum socket_role role = role_of(sock);
  if (!s || (role != SOCKET_CONNECTED && role != SOCKET_ACCEPTED)) return 0;
  const struct sock_common* common = (struct sock_common*)sock;
  const __u16 family = family_of(sock);
  s->subject.record.is_accepted = role == SOCKET_ACCEPTED;
  if (family == AF_UNIX) return name_unix_socket(s, role == SOCKET_ACCEPTED ? sock : unix_peer_of(sock));
  if (role == SOCKET_CONNECTED || s->subject.is_stall)
    s->subject.record.port = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
  if (family == AF_INET) return set_subject_bytes(s, WICK_SUBJECT_IPV4, &common->skc_daddr, 4);
  if (!bpf_core_field_exists(common->skc_v6_daddr)) return 0;
  return set_subject_bytes(s, WICK_SUBJECT_IPV6, &common->skc_v6_daddr, 16);
}

// Finds nothing if there are two, since one of them is then left from an earlier call.
static long look_for_unix_listener(__u64 step, struct loop* loop) {
  struct scratch* s = loop->s;
  const __u64 sock = call_word(s, step);
  if ((__s64)sock >= 0 || sock % 8 || sock == s->subject.found) return LOOP_CONTINUE;
  if (family_of(sock) != AF_UNIX || !is_listening(sock) ||
      (__u64)BPF_CORE_READ((struct sock*)sock, sk_socket, sk) != sock)
    return LOOP_CONTINUE;
  s->subject.found = s->subject.found ? 0 : sock;
  return s->subject.found ? LOOP_CONTINUE : LOOP_BREAK;
}

// A Unix socket that waits for room in a listener's queue has no peer yet.
__noinline int name_peer_to_be(struct scratch* s, __u64 sock) {
  if (!s || !sock) return 0;
  if (family_of(sock) != AF_UNIX) return name_peer(s, sock);
  const __u64 listener = search_call_frames(s, look_for_unix_listener);
  return listener && name_unix_socket(s, listener);
}
