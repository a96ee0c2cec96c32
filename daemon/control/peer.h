// Who is at the other end of a connection, by the credentials that the kernel noted when it connected.
#pragma once

#include <sys/types.h>

#include <optional>

namespace wick {

struct Peer {
  uid_t uid;
  bool is_admin;  // Root, or the user that the server runs as. Anyone else is a reader.
};

// Empty for a peer that is neither an admin nor in `readers`.
std::optional<Peer> admit_peer(int socket, std::optional<gid_t> readers);

}  // namespace wick
