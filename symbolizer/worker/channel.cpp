#include "symbolizer/worker/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <cstdint>

#include "base/parcel.h"

namespace wick {
namespace {

using Length = uint32_t;  // Precedes each message.

// A worker can touch about 5 MiB of new memory in this time.
constexpr int kWatchMilliseconds = 4;

// The sandbox forbids sendmsg, so a message without a descriptor must not need it.
ssize_t send_some(int socket, std::string_view bytes, int attached_fd) {
  constexpr int kFlags = MSG_DONTWAIT | MSG_NOSIGNAL;
  if (attached_fd < 0) return ::send(socket, bytes.data(), bytes.size(), kFlags);
  return Parcel(bytes.data(), bytes.size()).send(socket, attached_fd, kFlags);
}

}  // namespace

Result<> Channel::wait_until_ready(int16_t events) const {
  while (true) {
    pollfd watched{.fd = socket_.get(), .events = events};
    const int ready = ::poll(&watched, 1, watch_ ? kWatchMilliseconds : -1);
    if (ready < 0 && errno != EINTR) return fail_errno("poll failed");
    if (watch_) WICK_CHECK(watch_(ready > 0));
    if (ready > 0) return {};
  }
}

Result<> Channel::send(std::string_view message, int attached_fd) const {
  if (message.size() > kMaxMessageBytes) return fail_errno("cannot send", {}, EMSGSIZE);
  const auto length = static_cast<Length>(message.size());
  std::string framed(reinterpret_cast<const char*>(&length), sizeof length);
  // A short message goes out in one piece, and wakes the other side once.
  const std::string_view start = message.substr(0, 4096);
  WICK_CHECK(send_bytes(framed.append(start), attached_fd));
  return send_bytes(message.substr(start.size()), -1);
}

Result<> Channel::send_bytes(std::string_view bytes, int attached_fd) const {
  while (!bytes.empty()) {
    const ssize_t sent = send_some(socket_.get(), bytes, attached_fd);
    if (sent < 0) {
      if (errno != EAGAIN) return fail_errno("cannot send");
      WICK_CHECK(wait_until_ready(POLLOUT));
      continue;
    }
    bytes.remove_prefix(sent);
    attached_fd = -1;
  }
  return {};
}

Result<std::string> Channel::receive(Fd* attached) const {
  Length length = 0;
  WICK_CHECK(wait_until_ready(POLLIN));
  WICK_CHECK(receive_bytes(reinterpret_cast<char*>(&length), sizeof length, attached));
  if (length > kMaxMessageBytes) return fail_errno("cannot receive", {}, EMSGSIZE);
  std::string message(length, '\0');
  WICK_CHECK(receive_bytes(message.data(), message.size(), nullptr));
  return message;
}

Result<> Channel::receive_bytes(char* bytes, size_t size, Fd* attached) const {
  for (size_t done = 0; done < size;) {
    const ssize_t received =
        Parcel(bytes + done, size - done).receive(socket_.get(), attached, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (received == 0) return fail_errno("cannot receive", {}, ECONNRESET);
    if (received < 0) {
      if (errno != EAGAIN) return fail_errno("cannot receive");
      WICK_CHECK(wait_until_ready(POLLIN));
      continue;
    }
    done += received;
  }
  return {};
}

void Channel::shut_down() const { ::shutdown(socket_.get(), SHUT_RDWR); }

}  // namespace wick
