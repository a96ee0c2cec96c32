#include "daemon/control/connection.h"

#include <linux/sockios.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/units.h"
#include "control/protocol.h"

namespace wick {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10;
constexpr std::chrono::seconds kStalledAfter(10);

bool should_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Connection::Connection(EventLoop& loop, Fd socket, Peer peer, EventLoop::Clock::duration idle_limit,
                       Events events)
    : loop_(loop),
      socket_(std::move(socket)),
      peer_(peer),
      idle_limit_(idle_limit),
      events_(std::move(events)) {}

void Connection::reply(std::string header, Fd body, uint64_t body_bytes, uint64_t offset) {
  output_ = std::move(header);
  output_sent_ = 0;
  body_ = std::move(body);
  body_end_ = offset + body_bytes;
  body_loaded_ = offset;
  enter(State::kWriting);
}

void Connection::turn_away() const {
  if (state_ != State::kReading || has_unread_output()) return;
  const std::string refusal = encode_error({"wickd has too many clients", "try again in a moment", EAGAIN});
  ::send(socket_.get(), refusal.data(), refusal.size(), MSG_NOSIGNAL);
}

bool Connection::is_being_served() const {
  if (state_ == State::kAwaitingReply) return true;
  const EventLoop::Clock::time_point last_progress = deadline() - idle_limit_;
  return EventLoop::Clock::now() - last_progress < kStalledAfter &&
         (state_ == State::kWriting || has_unread_output());
}

bool Connection::has_unread_output() const {
  int bytes = 0;
  return ::ioctl(socket_.get(), SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

void Connection::enter(State state) {
  state_ = state;
  extend_deadline();
  uint32_t events = 0;  // A hang-up is reported even so.
  if (state == State::kReading) events = EPOLLIN;
  if (state == State::kWriting) events = EPOLLOUT;
  if (!loop_.watch(socket_.get(), events, [this](uint32_t) { shared_from_this()->on_ready(); })) finish();
}

void Connection::extend_deadline() {
  timer_.set(idle_limit_, [this] { shared_from_this()->finish(); });
}

void Connection::on_ready() {
  switch (state_) {
    case State::kReading:
      return read_some();
    case State::kAwaitingReply:
      return finish();
    case State::kWriting:
      return write_some();
  }
}

// Part of a line does not extend the deadline, so a trickle of bytes cannot keep a connection open.
void Connection::read_some() {
  std::array<char, 4096> chunk;
  const ssize_t size = ::recv(socket_.get(), chunk.data(), chunk.size(), 0);
  if (size < 0) {
    if (!should_retry()) finish();
    return;
  }
  input_.append(chunk.data(), size);
  input_ended_ = size == 0;
  take_request();
}

void Connection::take_request() {
  const size_t length = std::min(input_.find('\n'), input_.size());
  if (length > kMaxRequestBytes) {
    input_.clear();
    input_ended_ = true;
    return reply(encode_error({"the request is larger than " + format_size(kMaxRequestBytes), {}, EMSGSIZE}));
  }
  if (input_ended_ && input_.empty()) return finish();
  if (!input_ended_ && length == input_.size()) {
    if (state_ != State::kReading) enter(State::kReading);
    return;
  }
  const std::string line = input_.substr(0, length);
  input_.erase(0, length + 1);
  enter(State::kAwaitingReply);
  events_.request(*this, line);
}

// The body goes through a buffer because sendfile() has no way to suppress SIGPIPE.
void Connection::write_some() {
  if (output_sent_ == output_.size() && !load_body_chunk()) return finish();
  const ssize_t size =
      ::send(socket_.get(), output_.data() + output_sent_, output_.size() - output_sent_, MSG_NOSIGNAL);
  if (size < 0) {
    if (!should_retry()) finish();
    return;
  }
  output_sent_ += size;
  if (output_sent_ < output_.size() || body_loaded_ < body_end_) return extend_deadline();
  std::string().swap(output_);
  body_.reset();
  take_request();
}

// False if the file has shrunk or cannot be read. The client then sees a body that ends early.
bool Connection::load_body_chunk() {
  output_.resize(std::min(kChunkBytes, body_end_ - body_loaded_));
  const ssize_t size = TEMP_FAILURE_RETRY(
      ::pread(body_.get(), output_.data(), output_.size(), static_cast<off_t>(body_loaded_)));
  if (size <= 0) return false;
  output_.resize(size);
  output_sent_ = 0;
  body_loaded_ += size;
  return true;
}

}  // namespace wick
