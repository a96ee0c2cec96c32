// Reads files and directories below a node's root, whatever someone has put in their place.
//
// Each call waits for the file system, in a process that the daemon can abandon. So it is not for the loop's
// thread or the window's.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace wick {

struct NodePath {
  std::string base;   // Absolute. It may be a link, as a moved data directory is, but stays in the root.
  std::string below;  // Optional. No link is followed in this part.

  [[nodiscard]] std::string text() const { return below.empty() ? base : base + "/" + below; }
};

struct NodeUser {
  uid_t uid = 0;
  gid_t gid = 0;
};

class NodeFiles {
 public:
  static constexpr size_t kMostBytes = size_t{8} << 20;

  // With the rights of `user`, if there is one.
  explicit NodeFiles(std::string root, std::optional<NodeUser> user = std::nullopt);
  NodeFiles(const NodeFiles&) = delete;
  NodeFiles& operator=(const NodeFiles&) = delete;
  ~NodeFiles();

  // A regular file's bytes, which are valid until the next call. What is missing has the code ENOENT.
  Result<std::string_view> read(const NodePath& path);
  // The names in a directory, likewise.
  Result<std::vector<std::string_view>> list(const NodePath& path);

 private:
  Result<std::string_view> load(const NodePath& path, bool is_directory);

  std::string root_;
  std::optional<NodeUser> user_;
  void* buffer_;  // Mapped, so that what the files held does not stay in the heap.
};

}  // namespace wick
