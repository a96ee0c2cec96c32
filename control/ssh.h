// Runs `wick` on another host, with the user's own ssh and so with their config, keys and jump hosts.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.h"
#include "control/daemon_link.h"

namespace wick {

class RemoteWick {
 public:
  static Result<RemoteWick> start(const DaemonAddress& address, const std::vector<std::string>& words);
  RemoteWick(RemoteWick&& other) noexcept;
  // Does not wait for ssh, which ends once the stream is closed.
  ~RemoteWick();

  // A socket that is its standard input and output.
  Fd stream;

  // Closes the stream, and returns the exit status.
  int wait();

  // Why it ended with this status, from what it wrote to standard error.
  [[nodiscard]] Failure explain(int status) const;

 private:
  RemoteWick(std::string host, Fd errors) : host_(std::move(host)), errors_(std::move(errors)) {}

  std::string host_;
  Fd errors_;
  pid_t pid_ = 0;
};

}  // namespace wick
