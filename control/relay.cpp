#include "control/relay.h"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "base/text.h"
#include "control/client.h"
#include "control/protocol.h"
#include "control/ssh.h"

namespace wick {
namespace {

constexpr std::string_view kGreeting = "wick-relay ";
constexpr size_t kMostBytesBefore = size_t{64} << 10;

// False at the end of `from`, or once `to` has gone.
bool copy_some(int from, int to) {
  std::array<char, 65536> chunk;
  const ssize_t size = TEMP_FAILURE_RETRY(::read(from, chunk.data(), chunk.size()));
  return size > 0 && write_all(to, {chunk.data(), static_cast<size_t>(size)});
}

// The rest of the greeting's line. There is no time limit, since ssh may be asking for a password.
std::optional<std::string> read_greeting(int stream) {
  std::string line;
  char byte = 0;
  for (size_t size = 0; size < kMostBytesBefore && TEMP_FAILURE_RETRY(::read(stream, &byte, 1)) == 1;
       ++size) {
    if (byte != '\n') {
      line += byte;
    } else if (const size_t at = line.find(kGreeting); at != std::string::npos) {
      return line.substr(at + kGreeting.size());
    } else {
      line.clear();
    }
  }
  return std::nullopt;
}

}  // namespace

Result<> serve_relay(const std::string& socket) {
  const Result<ControlClient> client = ControlClient::connect(socket);
  const std::string reply =
      client ? encode_line({{"result", nlohmann::json::object()}}) : encode_error(client.error());
  WICK_CHECK(write_all(STDOUT_FILENO, std::string(kGreeting) + reply, "cannot write to standard output"));
  if (!client) return Failure(client.error());
  std::array<pollfd, 2> ends{
      {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = client->fd(), .events = POLLIN}}};
  auto& [user, daemon] = ends;
  while (TEMP_FAILURE_RETRY(::poll(ends.data(), ends.size(), -1)) > 0) {
    if (daemon.revents != 0 && !copy_some(daemon.fd, STDOUT_FILENO)) return {};
    if (user.revents != 0 && !copy_some(user.fd, daemon.fd)) {
      user.fd = -1;
      ::shutdown(daemon.fd, SHUT_WR);
    }
  }
  return fail_errno("cannot wait for input");
}

Result<Fd> dial_relay(const DaemonAddress& address) {
  RemoteWick remote = WICK_TRY(RemoteWick::start(address, {"relay"}));
  const std::optional<std::string> line = read_greeting(remote.stream.get());
  if (!line) return remote.explain(remote.wait());
  const std::string host = printable(address.host);
  const Result<nlohmann::json> reply = decode_line(*line, "the greeting of wick on " + host);
  if (!reply) return fail(reply.error().message, reply.error().fix);
  if (!reply->contains("error")) return std::move(remote.stream);
  const nlohmann::json& error = reply->at("error");
  return fail("on " + host + ", " + printable(error.value("message", "")), printable(error.value("fix", "")));
}

}  // namespace wick
