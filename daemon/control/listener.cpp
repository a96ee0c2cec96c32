#include "daemon/control/listener.h"

#include <sys/stat.h>
#include <unistd.h>

#include "control/protocol.h"

namespace wick {
namespace {

constexpr const char* kChooseAnother = "set `socket` in the configuration to another path";

Failure cannot(const std::string& action, int code = errno) {
  return fail_errno("cannot " + action, code == EACCES ? "run as root" : kChooseAnother, code);
}

Result<Fd> new_socket() {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) return fail_errno("cannot create a socket");
  return socket;
}

// Readers can pass through the new folders, whatever the umask is.
Result<> make_parents(const std::string& path) {
  for (size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    const std::string folder = path.substr(0, slash);
    const bool made = ::mkdir(folder.c_str(), 0755) == 0;
    if (made ? ::chmod(folder.c_str(), 0755) != 0 : errno != EEXIST) return cannot("create " + folder);
  }
  return {};
}

Result<> remove_if_stale(const std::string& path, const SocketAddress& address) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return {};
  if (!S_ISSOCK(status.st_mode)) {
    return fail(path + " exists and is not a socket", std::string("move it, or ") + kChooseAnother, ENOTSOCK);
  }
  const Fd probe = WICK_TRY(new_socket());
  if (::connect(probe.get(), address.get(), sizeof(address)) == 0 || errno == EAGAIN) {
    return fail("another process is already listening on " + path,
                std::string("stop the other wickd, or ") + kChooseAnother, EADDRINUSE);
  }
  if (errno != ECONNREFUSED || ::unlink(path.c_str()) != 0) return cannot("replace " + path);
  return {};
}

}  // namespace

Result<std::unique_ptr<Listener>> Listener::create(const std::string& path, std::optional<gid_t> group) {
  const SocketAddress address = WICK_TRY(SocketAddress::of(path));
  WICK_CHECK(make_parents(path));
  WICK_CHECK(remove_if_stale(path, address));
  Fd socket = WICK_TRY(new_socket());
  if (::bind(socket.get(), address.get(), sizeof(address)) != 0) return cannot("create the socket " + path);

  std::unique_ptr<Listener> listener(new Listener(std::move(socket), path));
  if (group && ::lchown(path.c_str(), static_cast<uid_t>(-1), *group) != 0) {
    return fail_errno("cannot set the group of " + path, "run as root");
  }
  if (::chmod(path.c_str(), group ? 0660 : 0600) != 0 || ::listen(listener->fd(), SOMAXCONN) != 0) {
    return cannot("listen on " + path);
  }
  return listener;
}

Listener::Listener(Fd socket, std::string path)
    : socket_(std::move(socket)), path_(std::move(path)), file_(file_at(path_)) {}

// The open socket keeps its inode in use, so no other file can have that number.
Listener::~Listener() {
  if (file_ && file_ == file_at(path_)) ::unlink(path_.c_str());
}

std::optional<Listener::FileId> Listener::file_at(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

}  // namespace wick
