// The bytes that a client sends, through a real socket to a real server. Each line gets one well-formed
// reply.
#include <unistd.h>

#include <sys/epoll.h>

#include <array>

#include "control/protocol.h"
#include "daemon/control/server.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {
namespace {

using nlohmann::json;

class Served {
 public:
  Served() {
    using Reply = ControlServer::Reply;
    server_->handle("status", ControlServer::Access::kRead,
                    [](const json& request, const auto& respond) { respond(Reply{request}); });
    server_->handle("rotate", ControlServer::Access::kAdmin, [this](const json&, const auto& respond) {
      loop_->post([respond] { respond(Reply{}); });
    });
    server_->handle("read", ControlServer::Access::kRead, [](const json& request, const auto& respond) {
      respond(fail(request.at("name").get<std::string>()));
    });
  }

  // All that the server says until it hangs up.
  std::string exchange(std::string_view requests) {
    const Fd client(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const SocketAddress address = SocketAddress::of(path_).value();
    WICK_REQUIRE(::connect(client.get(), address.get(), sizeof address) == 0);
    WICK_REQUIRE(write_all(client.get(), requests));  // They fit in the socket's buffer.
    ::shutdown(client.get(), SHUT_WR);

    std::string replies;
    WICK_REQUIRE(loop_->watch(client.get(), EPOLLIN, [&](uint32_t) {
      std::array<char, 4096> chunk;
      const ssize_t size = ::read(client.get(), chunk.data(), chunk.size());
      if (size <= 0) return loop_->stop();
      replies.append(chunk.data(), size);
    }));
    loop_->run();
    loop_->unwatch(client.get());
    return replies;
  }

 private:
  std::string path_ = "fuzz-" + std::to_string(::getpid()) + ".sock";
  std::unique_ptr<EventLoop> loop_ = EventLoop::create().value();
  std::unique_ptr<ControlServer> server_ = ControlServer::listen(*loop_, path_).value();
};

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

}  // namespace

void fuzz(std::string_view input) {
  static Served served;
  const std::string output = served.exchange(input);
  std::string_view replies = output;
  while (!input.empty()) {
    const std::string_view line = take_line(input);
    const json reply = json::parse(take_line(replies));
    WICK_REQUIRE(reply.at("version") == kControlVersion &&
                 reply.contains("result") != reply.contains("error"));
    if (line.size() > kMaxRequestBytes) {
      WICK_REQUIRE(reply.at("error").at("code") == EMSGSIZE);
      break;
    }
    const Result<json> request = decode_line(line, "the request");
    if (!request) {
      WICK_REQUIRE(reply.at("error").at("message") == request.error().message);
    } else if (request->value("request", json()) == "status") {
      WICK_REQUIRE(reply.at("result") == *request);
    }
  }
  WICK_REQUIRE(replies.empty());
}

}  // namespace wick::test
