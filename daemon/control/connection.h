// The bytes of one client: a line in, a reply out, and only then the next line.
//
// A turn of the event loop moves at most one chunk and starts at most one request, and nothing blocks. So a
// client holds a bounded amount of memory, and gets no more of the loop than any other.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/event_loop.h"
#include "base/fd.h"

namespace wick {

struct Peer {
  uid_t uid;
  bool is_admin;  // Root, or the user that the server runs as. Anyone else is a reader.
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  struct Events {
    std::function<void(Connection&, std::string_view line)> request;  // To be answered by one reply().
    std::function<void(Connection&)> finished;                        // The owner should let go of it.
  };

  Connection(EventLoop& loop, Fd socket, Peer peer, EventLoop::Clock::duration idle_limit, Events events);
  ~Connection() { loop_.unwatch(socket_.get()); }

  // Call once, when a shared_ptr owns the connection.
  void start() { enter(State::kReading); }

  // Queues `header`, and then so many bytes of `body` from that offset.
  void reply(std::string header, Fd body = {}, uint64_t body_bytes = 0, uint64_t offset = 0);

  // Before it is closed for lack of room. Between requests, tells the client that its next was not looked at.
  void turn_away() const;

  [[nodiscard]] const Peer& peer() const { return peer_; }
  // Whether it waits for a reply, or is taking one.
  [[nodiscard]] bool is_being_served() const;
  [[nodiscard]] EventLoop::Clock::time_point deadline() const { return timer_.deadline(); }

 private:
  enum class State { kReading, kAwaitingReply, kWriting };

  void enter(State state);
  void extend_deadline();
  void on_ready();
  void read_some();
  void take_request();
  void write_some();
  bool load_body_chunk();
  [[nodiscard]] bool has_unread_output() const;
  void finish() { events_.finished(*this); }

  EventLoop& loop_;
  Fd socket_;
  Peer peer_;
  EventLoop::Clock::duration idle_limit_;
  Events events_;
  Timer timer_{loop_};
  State state_ = State::kReading;
  bool input_ended_ = false;
  std::string input_;
  std::string output_;
  size_t output_sent_ = 0;
  Fd body_;
  uint64_t body_end_ = 0;
  uint64_t body_loaded_ = 0;
};

}  // namespace wick
