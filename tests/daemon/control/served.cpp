#include "tests/daemon/control/served.h"

#include <poll.h>
#include <sys/syscall.h>

#include <future>

#include "control/protocol.h"

namespace wick::test {

// The C library's wrappers would change every thread.
void as_user(const User& user, const std::function<void()>& action) {
  std::thread([&] {
    ASSERT_EQ(::syscall(SYS_setgroups, user.groups.size(), user.groups.data()), 0);
    ASSERT_EQ(::syscall(SYS_setresgid, user.gid, user.gid, user.gid), 0);
    ASSERT_EQ(::syscall(SYS_setresuid, user.uid, user.uid, user.uid), 0);
    action();
  }).join();
}

RawClient::RawClient(const std::string& path) : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const SocketAddress address = SocketAddress::of(path).value();
  EXPECT_EQ(::connect(socket_.get(), address.get(), sizeof(address)), 0);
}

void RawClient::send(std::string_view bytes) {
  ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

void RawClient::end_input() { ::shutdown(socket_.get(), SHUT_WR); }

json RawClient::reply() {
  std::string line;
  for (char c = 0; ::recv(socket_.get(), &c, 1, 0) == 1; line += c) {
    if (c == '\n') return json::parse(line);
  }
  return nullptr;
}

bool RawClient::hung_up() const {
  pollfd events{.fd = socket_.get()};
  return ::poll(&events, 1, 0) == 1;
}

std::string request_line(const std::string& name) { return encode_line({{"request", name}}); }

void Served::TearDown() {
  on_loop([this] { loop_->stop(); });
  thread_.join();
}

void Served::serve(const std::string& group, EventLoop::Clock::duration idle_limit) {
  using Reply = ControlServer::Reply;
  on_loop([&] {
    server_.reset();
    server_ = ControlServer::listen(*loop_, path_, group, idle_limit).value();
    server_->handle("admin", ControlServer::Access::kAdmin,
                    [](const json&, const auto& respond) { respond(Reply{}); });
  });
  handle("echo", [](const json& request, const auto& respond) { respond(Reply{request}); });
  handle("hold", [this](const json&, const auto& respond) { held_.push_back(respond); });
  handle("body", [](const json& request, const auto& respond) {
    respond(Reply{{}, memory_file(pattern(request.at("bytes").get<size_t>())).value()});
  });
}

void Served::on_loop(const std::function<void()>& task) {
  const auto packaged = std::make_shared<std::packaged_task<void()>>(task);
  std::future<void> done = packaged->get_future();
  loop_->post([packaged] { (*packaged)(); });
  done.get();
}

void Served::handle(const std::string& name, const ControlServer::Handler& handler) {
  on_loop([&] { server_->handle(name, ControlServer::Access::kRead, handler); });
}

bool Served::holds(size_t count) {
  return eventually([&] {
    size_t held = 0;
    on_loop([&] { held = held_.size(); });
    return held == count;
  });
}

Result<ControlReply> Served::ask(const json& request) {
  ControlClient client = WICK_TRY(ControlClient::connect(path_));
  return client.request(request);
}

std::string Served::pattern(size_t bytes) {
  std::string text(bytes, 0);
  for (size_t i = 0; i < bytes; ++i) text[i] = static_cast<char>(i % 251);
  return text;
}

}  // namespace wick::test
