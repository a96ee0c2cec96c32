#include "daemon/control/peer.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace wick {
namespace {

std::vector<gid_t> supplementary_groups(int socket) {
  socklen_t size = 0;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);  // Asks only for the size.
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) return {};
  return groups;
}

}  // namespace

std::optional<Peer> admit_peer(int socket, std::optional<gid_t> readers) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  if (peer.uid == 0 || peer.uid == ::geteuid()) return Peer{peer.uid, true};
  if (readers && (peer.gid == *readers || std::ranges::count(supplementary_groups(socket), *readers) != 0)) {
    return Peer{peer.uid, false};
  }
  return std::nullopt;
}

}  // namespace wick
