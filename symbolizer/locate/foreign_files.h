// Opening files whose paths and file systems another user controls.
//
// An open on a stalled FUSE mount cannot be interrupted, so it runs in a process that the daemon can abandon.
// That process may also take a user's rights, since it never needs its own back.
//
// Closing such a file waits for the server too, even at exit. So the daemon never takes the descriptor: it
// leaves it parked in the socket that brought it, and hands the socket to the worker.
#pragma once

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>

#include "base/fd.h"

namespace wick {

// The one way in which a worker may read from a socket other than its own.
constexpr int kUnparkFlags = MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC;

struct OpenedFiles {
  Fd readable;  // Parked, once it has reached the daemon.
  Fd located;   // The same file with O_PATH.
  Fd root;      // Likewise with O_PATH.
};

// Runs `open` as run_abandonable() does, and brings over the descriptors that it returns. It waits for as
// long as that takes, so call it from a Background job.
OpenedFiles open_abandonably(const std::function<OpenedFiles()>& open);

// The file that is parked in `file`, which stays there too. Any other descriptor comes back as it is.
Fd unpark(Fd file);

// What the kernel knows already, without asking the file's server. Any thread may call it.
std::optional<struct statx> cached_status(const Fd& file);

// Follows links, but opens nothing other than a regular file. It waits for the file system, so it is for
// commands.
Result<Fd> open_regular_file(const std::string& path);

// The rest is for `open`, and allocates nothing.

// Opens a folder again that the daemon holds. Call it before take_rights_of().
Fd reach(const Fd& held);

// Empties the calling thread's capability sets.
Result<> drop_capabilities();

// Keeps the real and saved ids, so that the user can neither signal nor trace the process. An unprivileged
// caller has no rights to give up, and keeps its own.
bool take_rights_of(uid_t uid, gid_t gid);

// With O_PATH, so that no FIFO or device is opened. No link leads out of `root`. `resolve` is as for openat2.
Fd locate_in_root(const Fd& root, const char* path, uint64_t resolve = 0);

// For reading, if what was located is a regular file.
Fd open_located(const Fd& located);

// "/proc/self/fd/N".
std::array<char, 48> link_to(const Fd& file);

}  // namespace wick
