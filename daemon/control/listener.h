// The listening socket and its file. Nobody can connect before the file has its group and mode, and the only
// files ever removed are a socket that nobody listens on, and our own.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "base/fd.h"
#include "base/result.h"

namespace wick {

class Listener {
 public:
  // The mode is 0660 with a group and 0600 without. The socket does not block.
  static Result<std::unique_ptr<Listener>> create(const std::string& path, std::optional<gid_t> group);
  ~Listener();

  [[nodiscard]] int fd() const { return socket_.get(); }

 private:
  using FileId = std::pair<dev_t, ino_t>;

  Listener(Fd socket, std::string path);
  static std::optional<FileId> file_at(const std::string& path);

  Fd socket_;
  std::string path_;
  std::optional<FileId> file_;
};

}  // namespace wick
