// Follows a path that other users chose, and tells whether they could read its file themselves.
//
// The path is walked a name at a time, and the verdict is on the very descriptors, so nothing can be swapped
// meanwhile. It goes by modes and POSIX ACLs: only root could take a user's ids and ask the kernel, and any
// user's report can give away that user's files.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <set>
#include <string>

#include "base/fd.h"

namespace wick {

// Root and the user who runs Wick are never refused.
using Users = std::set<uid_t>;

// Stands for a user who is not known, and may read what all may.
inline constexpr uid_t kAnyone = static_cast<uid_t>(-1);

// Who may have chosen a file's contents: its owner, or `anyone` if others can write to it.
uid_t writer_of(const struct stat& status);

struct Refusal {
  uid_t user = kAnyone;
  bool is_by_folder = false;  // The file's own mode would let them read it.
};

struct LocatedFile {
  Fd handle;  // With O_PATH, which opens no device and no FIFO.
  struct stat status{};
  std::optional<Refusal> refusal;
};

// Nothing if the path leads nowhere. With a `folder` it is relative to that, and `users` need no right to
// enter the folder or those below it. Whoever can have made a link on the way needs the rights from there on.
std::optional<LocatedFile> locate_for(const Users& users, const std::string& path,
                                      const std::string& folder = {});

}  // namespace wick
