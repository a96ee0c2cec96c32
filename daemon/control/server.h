// Answers the control socket on an event loop, which must outlive the server. Starts no thread.
//
// Admins and readers each have their own allowance of connections and of unanswered requests, so nothing that
// readers do can keep root out. Further requests wait their turn. A full allowance of connections makes room
// by closing the stalest idle one, or else turns the newcomer away; either is told to connect again.
#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/fd.h"
#include "base/result.h"

namespace wick {

class Connection;
class Listener;

class ControlServer {
 public:
  enum class Access { kRead, kAdmin };

  struct Reply {
    nlohmann::json fields;
    Fd body;  // Optional. A regular file or memfd, sent from its start to the size that it has now.
    uint64_t body_offset = 0;  // Or only this part of it.
    uint64_t most_body_bytes = UINT64_MAX;
  };

  // Call it on the loop's thread, at once or later, even after the client or the server has gone. Only the
  // first call counts.
  using Respond = std::function<void(Result<Reply>)>;

  // `request` lives until the handler returns. Read it with at(): a missing or mistyped field then throws,
  // and the client gets an error.
  using Handler = std::function<void(const nlohmann::json& request, Respond)>;

  static constexpr size_t kMaxUnanswered = 32;

  // Of one allowance. Fewer where descriptors are short.
  static size_t max_connections();

  // If `reader_group` does not exist, only root gets in. A connection is closed after `idle_limit` without
  // progress.
  static Result<std::unique_ptr<ControlServer>> listen(
      EventLoop& loop, const std::string& path, std::string reader_group = "wick",
      EventLoop::Clock::duration idle_limit = std::chrono::seconds(60));
  ~ControlServer();

  void handle(std::string name, Access access, Handler handler);

 private:
  struct Route {
    Access access;
    Handler handler;
  };
  struct Call;
  struct Waiting {
    std::weak_ptr<Connection> connection;
    std::string line;
  };
  struct Allowance {
    Timer next_start;
    std::vector<std::shared_ptr<Connection>> connections;
    // These outlast their connections, as the work that they stand for does.
    std::vector<std::weak_ptr<Call>> calls;
    std::deque<Waiting> waiting;
  };

  ControlServer(EventLoop& loop, std::unique_ptr<Listener> listener, std::string group_name,
                std::optional<gid_t> group, EventLoop::Clock::duration idle_limit);

  Result<> watch_listener();
  void pause_accepting();
  void accept_one();
  Allowance& allowance_of(const Connection& connection);
  void take_request(Connection& connection, std::string_view line);
  void start_waiting(Allowance& allowance);
  Result<> dispatch(Connection& connection, std::string_view line);

  EventLoop& loop_;
  std::unique_ptr<Listener> listener_;
  std::string group_name_;
  std::optional<gid_t> group_;
  EventLoop::Clock::duration idle_limit_;
  Timer resume_timer_{loop_};
  std::map<std::string, Route> routes_;
  Allowance admins_{Timer(loop_)};
  Allowance readers_{Timer(loop_)};
};

}  // namespace wick
