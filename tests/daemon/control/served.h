// A control server on a thread of its own, and clients that follow the protocol or do not.
#pragma once

#include <gmock/gmock.h>

#include <thread>

#include "control/client.h"
#include "daemon/control/server.h"
#include "tests/support/environment.h"

namespace wick::test {

using nlohmann::json;

// A group that Debian always has, and its id.
inline constexpr const char* kReaderGroup = "users";
inline constexpr gid_t kReaderGid = 100;

struct User {
  uid_t uid;
  gid_t gid;
  std::vector<gid_t> groups;
};

// Runs `action` on a thread that has the user's credentials.
void as_user(const User& user, const std::function<void()>& action);

// A socket that sends and receives exactly what it is told to.
class RawClient {
 public:
  explicit RawClient(const std::string& path);
  void send(std::string_view bytes);
  void end_input();
  json reply();  // The next line, or null if the server hung up.
  [[nodiscard]] bool hung_up() const;

 private:
  Fd socket_;
};

std::string request_line(const std::string& name);

// Answers `echo` with the request, `body` with "bytes" of pattern(), and `admin` with nothing. Puts the
// Respond of `hold` into held_.
class Served : public testing::Test {
 protected:
  void SetUp() override { serve(); }
  void TearDown() override;

  // Replaces the server.
  void serve(const std::string& group = "no-such-group",
             EventLoop::Clock::duration idle_limit = std::chrono::minutes(5));
  void on_loop(const std::function<void()>& task);
  void handle(const std::string& name, const ControlServer::Handler& handler);
  [[nodiscard]] bool holds(size_t count);
  Result<ControlReply> ask(const json& request);
  static std::string pattern(size_t bytes);

  TempDir folder_;
  std::string path_ = folder_ / "control.sock";
  std::unique_ptr<EventLoop> loop_ = EventLoop::create().value();
  std::unique_ptr<ControlServer> server_;
  std::vector<ControlServer::Respond> held_;
  std::thread thread_{[this] { loop_->run(); }};
};

template <typename T>
Error error_of(const Result<T>& result) {
  return result ? Error{"no error"} : result.error();
}

}  // namespace wick::test
