// Whole messages over a Unix stream socket, each with at most one descriptor.
//
// Only the watch limits a wait for the other side. After an error the stream's position is unknown, and the
// channel is of no further use.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/result.h"

namespace wick {

constexpr size_t kMaxMessageBytes = size_t{64} << 20;

class Channel {
 public:
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  // While a call waits, `watch` runs at least every few milliseconds, even if the peer trickles bytes. An
  // error from it ends the call.
  void set_watch(std::function<Result<>(bool is_ready)> watch) { watch_ = std::move(watch); }

  // Here and in receive(), the error for a message over the limit has the code EMSGSIZE.
  Result<> send(std::string_view message, int attached_fd = -1) const;

  // If `attached` is null, the kernel discards any descriptor that came with the message.
  Result<std::string> receive(Fd* attached = nullptr) const;

  // Makes calls fail, including one that is waiting on another thread.
  void shut_down() const;

 private:
  Result<> wait_until_ready(int16_t events) const;
  Result<> send_bytes(std::string_view bytes, int attached_fd) const;
  Result<> receive_bytes(char* bytes, size_t size, Fd* attached) const;

  Fd socket_;
  std::function<Result<>(bool)> watch_;
};

}  // namespace wick
