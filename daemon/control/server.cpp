#include "daemon/control/server.h"

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/account.h"
#include "base/descriptors.h"
#include "base/text.h"
#include "control/protocol.h"
#include "daemon/control/connection.h"
#include "daemon/control/listener.h"

namespace wick {
namespace {

constexpr size_t kMostConnections = 256;
constexpr std::chrono::milliseconds kStartInterval(10);

std::vector<gid_t> supplementary_groups(int socket) {
  socklen_t size = 0;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);  // Asks only for the size.
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) return {};
  return groups;
}

// By the credentials that the kernel noted when it connected. Nothing unless it is an admin or in `readers`.
std::optional<Peer> admit_peer(int socket, std::optional<gid_t> readers) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  if (peer.uid == 0 || peer.uid == ::geteuid()) return Peer{peer.uid, true};
  if (readers && (peer.gid == *readers || std::ranges::count(supplementary_groups(socket), *readers) != 0)) {
    return Peer{peer.uid, false};
  }
  return std::nullopt;
}

// Closes a connection of the user who has the most: the one that has gone longest without progress. One that
// is being served is closed only for a user who has fewer. False if none was.
bool make_room(std::vector<std::shared_ptr<Connection>>& connections, uid_t newcomer) {
  std::map<uid_t, int> held;
  for (const auto& connection : connections) ++held[connection->peer().uid];
  const auto stalest = std::ranges::min_element(connections, {}, [&held](const auto& connection) {
    return std::tuple(connection->is_being_served(), -held[connection->peer().uid], connection->deadline());
  });
  if ((*stalest)->is_being_served() && held[(*stalest)->peer().uid] <= held[newcomer] + 1) return false;
  (*stalest)->turn_away();
  connections.erase(stalest);
  return true;
}

// Without its "[json.exception.type_error.302] ".
std::string reason_of(const nlohmann::json::exception& exception) {
  const std::string_view text = exception.what();
  return printable(text.substr(text.find(' ') + 1));
}

}  // namespace

// One request on its way through a handler.
struct ControlServer::Call {
  std::weak_ptr<Connection> connection;
  bool answered = false;

  void answer(Result<Reply> reply) {
    const std::shared_ptr<Connection> client = connection.lock();
    if (std::exchange(answered, true) || !client) return;
    if (!reply) return client->reply(encode_error(reply.error()));

    nlohmann::json header;
    header["result"] = reply->fields.is_null() ? nlohmann::json::object() : std::move(reply->fields);
    uint64_t bytes = 0;
    if (reply->body) {
      struct stat body{};
      if (::fstat(reply->body.get(), &body) != 0 || !S_ISREG(body.st_mode)) {
        return client->reply(encode_error({"the body of the reply is not a regular file", {}, EINVAL}));
      }
      const uint64_t size = body.st_size;
      header["body_bytes"] = bytes =
          std::min(size - std::min(size, reply->body_offset), reply->most_body_bytes);
    }
    client->reply(encode_line(std::move(header)), std::move(reply->body), bytes, reply->body_offset);
  }
};

// There are two allowances, and a connection can hold the file of a reply too.
size_t ControlServer::max_connections() {
  return std::clamp<size_t>(descriptor_shares().clients / 4, 1, kMostConnections);
}

Result<std::unique_ptr<ControlServer>> ControlServer::listen(EventLoop& loop, const std::string& path,
                                                             std::string reader_group,
                                                             EventLoop::Clock::duration idle_limit) {
  const std::optional<gid_t> group = find_group(reader_group);
  std::unique_ptr<Listener> listener = WICK_TRY(Listener::create(path, group));
  std::unique_ptr<ControlServer> server(
      new ControlServer(loop, std::move(listener), std::move(reader_group), group, idle_limit));
  WICK_CHECK(server->watch_listener());
  return server;
}

ControlServer::ControlServer(EventLoop& loop, std::unique_ptr<Listener> listener, std::string group_name,
                             std::optional<gid_t> group, EventLoop::Clock::duration idle_limit)
    : loop_(loop),
      listener_(std::move(listener)),
      group_name_(std::move(group_name)),
      group_(group),
      idle_limit_(idle_limit) {}

ControlServer::~ControlServer() { loop_.unwatch(listener_->fd()); }

void ControlServer::handle(std::string name, Access access, Handler handler) {
  routes_.insert_or_assign(std::move(name), Route{access, std::move(handler)});
}

Result<> ControlServer::watch_listener() {
  return loop_.watch(listener_->fd(), EPOLLIN, [this](uint32_t) { accept_one(); });
}

// Out of descriptors or memory, the listener stays readable, and watching it would spin.
void ControlServer::pause_accepting() {
  loop_.unwatch(listener_->fd());
  resume_timer_.set(std::chrono::milliseconds(100), [this] {
    if (!watch_listener()) pause_accepting();
  });
}

void ControlServer::accept_one() {
  Fd socket(::accept4(listener_->fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!socket) {
    if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) pause_accepting();
    return;
  }
  const std::optional<Peer> peer = admit_peer(socket.get(), group_);
  if (!peer) {
    const std::string refusal = encode_error(
        {"no permission to use wickd's socket",
         group_ ? fmt::format("use sudo, or join the {} group and log in again", group_name_) : "use sudo",
         EACCES});
    ::send(socket.get(), refusal.data(), refusal.size(), MSG_NOSIGNAL);
    return;
  }

  Connection::Events events{
      .request = [this](Connection& from, std::string_view line) { take_request(from, line); },
      .finished =
          [this](Connection& done) { std::erase(allowance_of(done).connections, done.shared_from_this()); },
  };
  const auto connection =
      std::make_shared<Connection>(loop_, std::move(socket), *peer, idle_limit_, std::move(events));
  auto& connections = allowance_of(*connection).connections;
  if (connections.size() >= max_connections() && !make_room(connections, peer->uid))
    return connection->turn_away();
  connections.push_back(connection);
  connection->start();
}

ControlServer::Allowance& ControlServer::allowance_of(const Connection& connection) {
  return connection.peer().is_admin ? admins_ : readers_;
}

void ControlServer::take_request(Connection& connection, std::string_view line) {
  Allowance& allowance = allowance_of(connection);
  std::erase_if(allowance.waiting, [](const Waiting& earlier) { return earlier.connection.expired(); });
  allowance.waiting.push_back({connection.weak_from_this(), std::string(line)});
  start_waiting(allowance);
}

// A call ends with its answer, or on whatever thread drops it, so a timer looks for room for the next.
void ControlServer::start_waiting(Allowance& allowance) {
  allowance.next_start.cancel();
  std::erase_if(allowance.calls, [](const std::weak_ptr<Call>& earlier) {
    const std::shared_ptr<Call> call = earlier.lock();
    return !call || call->answered;
  });
  while (!allowance.waiting.empty() && allowance.calls.size() < kMaxUnanswered) {
    const Waiting next = std::move(allowance.waiting.front());
    allowance.waiting.pop_front();
    const std::shared_ptr<Connection> connection = next.connection.lock();
    if (!connection) continue;
    if (const Result<> started = dispatch(*connection, next.line); !started)
      connection->reply(encode_error(started.error()));
  }
  if (!allowance.waiting.empty())
    allowance.next_start.set(kStartInterval, [this, &allowance] { start_waiting(allowance); });
}

// Fails if the request did not reach its handler.
Result<> ControlServer::dispatch(Connection& connection, std::string_view line) {
  const nlohmann::json request = WICK_TRY(decode_line(line, "the request"));
  const auto field = request.find("request");
  if (field == request.end() || !field->is_string()) {
    return fail("the request has no name", R"(add a field such as "request":"status")", EBADMSG);
  }
  const auto& name = field->get_ref<const std::string&>();
  const auto route = routes_.find(name);
  if (route == routes_.end()) {
    const std::string known = fmt::to_string(fmt::join(std::views::keys(routes_), ", "));
    return fail("wickd does not know the request " + quote(name), "use one of: " + known, EOPNOTSUPP);
  }
  if (route->second.access == Access::kAdmin && !connection.peer().is_admin) {
    return fail("only root may ask wickd to " + name, "use sudo", EPERM);
  }

  const auto call = std::make_shared<Call>(Call{connection.weak_from_this()});
  allowance_of(connection).calls.push_back(call);
  try {
    route->second.handler(request, [call](Result<Reply> reply) { call->answer(std::move(reply)); });
  } catch (const nlohmann::json::exception& exception) {
    call->answer(fail_invalid(fmt::format("bad {} request: {}", name, reason_of(exception))));
  }
  return {};
}

}  // namespace wick
