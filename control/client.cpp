#include "control/client.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <random>
#include <thread>

#include "base/text.h"
#include "base/units.h"
#include "control/protocol.h"

namespace wick {
namespace {

constexpr size_t kMaxHeaderBytes = size_t{256} << 20;
constexpr uint64_t kMaxBodyBytes = uint64_t{4} << 30;
constexpr std::chrono::milliseconds kFirstPause(20);
constexpr std::chrono::milliseconds kLongestPause(500);

// The daemon only ever answers, so between requests any event means that it has hung up.
bool is_usable(const Fd& socket) {
  pollfd events{.fd = socket.get(), .events = POLLIN};
  return socket && ::poll(&events, 1, 0) == 0;
}

}  // namespace

Result<ControlClient> ControlClient::connect(const std::string& path, std::chrono::milliseconds timeout,
                                             Dial dial) {
  ControlClient client(path, timeout);
  client.dial_ = std::move(dial);
  WICK_CHECK(client.open());
  return client;
}

Result<ControlReply> ControlClient::request(nlohmann::json request) {
  if (!request.is_object()) return fail("a request must be a JSON object");
  const std::string line = encode_line(std::move(request));
  const auto deadline = std::chrono::steady_clock::now() + timeout_;
  for (auto pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    Result<ControlReply> reply = exchange(line);
    if (reply || reply.error().code != EAGAIN || std::chrono::steady_clock::now() >= deadline) return reply;
    // At random, so that a crowd does not come back together.
    std::this_thread::sleep_for(pause * (std::random_device()() % 100 + 50) / 100);
  }
}

Result<ControlReply> ControlClient::exchange(std::string_view line) {
  if (!is_usable(socket_)) WICK_CHECK(open());
  Result<ControlReply> reply = send(line).and_then([this] { return receive_reply(); });
  // The rest of this reply must not pass for the answer to the next request.
  if (!reply) socket_.reset();
  return reply;
}

Result<> ControlClient::open() {
  socket_.reset();
  Fd socket = dial_ ? WICK_TRY(dial_()) : Fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket) return fail_errno("cannot create a socket");
  const timeval limit{.tv_sec = timeout_.count() / 1000, .tv_usec = timeout_.count() % 1000 * 1000};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    if (::setsockopt(socket.get(), SOL_SOCKET, option, &limit, sizeof(limit)) != 0) return explain(errno);
  }
  if (!dial_) {
    const SocketAddress address = WICK_TRY(SocketAddress::of(path_));
    if (TEMP_FAILURE_RETRY(::connect(socket.get(), address.get(), sizeof(address))) != 0)
      return explain(errno);
  }
  socket_ = std::move(socket);
  return {};
}

Result<> ControlClient::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = TEMP_FAILURE_RETRY(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    // A daemon that refuses us says why before it hangs up, and that is still there to read.
    if (size < 0 && (errno == EPIPE || errno == ECONNRESET)) break;
    if (size < 0) return explain(errno);
    bytes.remove_prefix(size);
  }
  return {};
}

Result<> ControlClient::receive_more(std::string& bytes) {
  std::array<char, 65536> chunk;
  const ssize_t size = TEMP_FAILURE_RETRY(::recv(socket_.get(), chunk.data(), chunk.size(), 0));
  if (size <= 0) return explain(size == 0 ? ECONNRESET : errno);
  bytes.append(chunk.data(), size);
  return {};
}

Result<ControlReply> ControlClient::receive_reply() {
  std::string bytes;
  size_t newline = std::string::npos;
  while (newline == std::string::npos) {
    const size_t searched = bytes.size();
    if (searched > kMaxHeaderBytes) return explain(EBADMSG);
    WICK_CHECK(receive_more(bytes));
    newline = bytes.find('\n', searched);
  }
  Result<nlohmann::json> header = decode_line(std::string_view(bytes).substr(0, newline), "wickd's reply");
  if (!header) return header.error().code == EBADMSG ? explain(EBADMSG) : Failure(header.error());
  bytes.erase(0, newline + 1);

  try {
    if (const auto error = header->find("error"); error != header->end()) {
      return fail(error->at("message").get<std::string>(), error->value("fix", ""), error->value("code", 0));
    }
    const uint64_t size = header->value("body_bytes", uint64_t{0});
    if (size > kMaxBodyBytes || bytes.size() > size) return explain(EBADMSG);
    while (bytes.size() < size) WICK_CHECK(receive_more(bytes));
    bytes.resize(size);
    return ControlReply{std::move(header->at("result")), std::move(bytes)};
  } catch (const nlohmann::json::exception&) {
    return explain(EBADMSG);
  }
}

Failure ControlClient::explain(int code) const {
  const std::string path = printable(path_);
  const std::string name_socket = "name wickd's socket with --socket or WICK_SOCKET";
  const std::string read_log = "look at its log (`journalctl -u wickd`)";
  switch (code) {
    case ENOENT:
      return fail("wickd is not running: there is no socket at " + path,
                  "start it with `sudo systemctl start wickd` or scripts/run, or " + name_socket, code);
    case ECONNREFUSED:
      if (std::error_code ignored; !std::filesystem::is_socket(path_, ignored))
        return fail(path + " is not a socket", name_socket, ENOTSOCK);
      return fail("wickd is not running: it ended and left its socket at " + path,
                  read_log + ", then start it again", code);
    case EACCES:
      return fail("no permission to use wickd's socket " + path,
                  "use sudo, or join the wick group (`sudo usermod -aG wick $USER`) and log in again", code);
    case EAGAIN:
      return fail(fmt::format("wickd at {} did not answer for {}", path, format_duration(timeout_)),
                  "check that it is not stopped, and " + read_log, ETIMEDOUT);
    case ECONNRESET:
      return fail("wickd at " + path + " hung up before its reply was complete", "try again, or " + read_log,
                  code);
    case EBADMSG:
      return fail("the reply from " + path + " is not in wickd's protocol", name_socket, code);
    default:
      return fail_errno("cannot talk to wickd at " + path, {}, code);
  }
}

}  // namespace wick
