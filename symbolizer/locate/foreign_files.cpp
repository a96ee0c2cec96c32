#include "symbolizer/locate/foreign_files.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/abandonable.h"
#include "base/parcel.h"
#include "base/text.h"

namespace wick {
namespace {

constexpr int kBacklog = 16;

// The kernel counts parked descriptors for the sender's real user, and past a process's limit on open files
// lets that user's other programs send none. No account has this id, which was -1 when ids had 16 bits.
constexpr uid_t kParkingUser = 65535;

// The daemon's pid as /proc has it.
const std::array<char, 16> kOwnProcName = [] {
  std::array<char, 16> name{};
  std::ignore = ::readlink("/proc/self", name.data(), name.size() - 1);
  return name;
}();

bool send_file(const Fd& socket, const Fd& file) {
  return Parcel("", 1).send(socket.get(), file.get(), MSG_NOSIGNAL) > 0;
}

Fd receive_file(const Fd& socket, int flags) {
  char byte = 0;
  Fd file;
  Parcel(&byte, 1).receive(socket.get(), &file, flags);
  return file;
}

Fd new_socket() { return Fd(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); }

}  // namespace

// The process starts without descriptors, so it finds the way back by an abstract address. Anyone can connect
// to that, and is told apart by pid.
OpenedFiles open_abandonably(const std::function<OpenedFiles()>& open) {
  const Fd listener = new_socket();
  sockaddr_un name{.sun_family = AF_UNIX};
  auto* const address = reinterpret_cast<sockaddr*>(&name);
  socklen_t size = sizeof(name);
  if (::bind(listener.get(), address, sizeof(name.sun_family)) != 0 ||
      ::getsockname(listener.get(), address, &size) != 0 || ::listen(listener.get(), kBacklog) != 0) {
    return {};
  }
  pid_t opener = -1;
  bool has_parked = false;
  run_abandonable([&] {
    opener = ::getpid();
    ::syscall(SYS_setresuid, kParkingUser, -1, -1);
    const Fd socket = new_socket();
    if (::connect(socket.get(), address, size) != 0) return;
    const OpenedFiles files = open();
    has_parked = send_file(socket, files.root) && send_file(socket, files.located) && files.readable &&
                 send_file(socket, files.readable);
  });
  for (int i = 0; i <= kBacklog; ++i) {
    Fd socket(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    ucred peer{};
    size = sizeof(peer);
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) break;
    if (peer.pid != opener) continue;
    OpenedFiles files;
    files.root = receive_file(socket, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    files.located = receive_file(socket, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (has_parked) files.readable = std::move(socket);
    return files;
  }
  return {};
}

Fd unpark(Fd file) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || !S_ISSOCK(status.st_mode)) return file;
  return receive_file(file, kUnparkFlags);
}

std::optional<struct statx> cached_status(const Fd& file) {
  struct statx status{};
  if (::statx(file.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS | STATX_MNT_ID,
              &status) != 0)
    return std::nullopt;
  return status;
}

// Opening a device can have effects, and reading a pipe or a file of /proc, whose size is 0, can block.
Result<Fd> open_regular_file(const std::string& path) {
  const Fd handle(::open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (!handle || ::fstat(handle.get(), &status) != 0) return fail_errno("cannot read " + printable(path));
  if (!S_ISREG(status.st_mode) || status.st_size == 0)
    return fail(printable(path) + " is empty, or not a regular file");
  Fd file = open_located(handle);
  if (!file) return fail_errno("cannot read " + printable(path));
  return file;
}

Fd reach(const Fd& held) {
  std::array<char, 48> path{};
  fmt::format_to(path.data(), "/proc/{}/fd/{}", kOwnProcName.data(), held.get());
  return Fd(::open(path.data(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

Result<> drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (::syscall(SYS_capset, &header, none.data()) != 0) return fail_errno("cannot drop capabilities");
  return {};
}

// glibc's functions would change every thread of the daemon too.
bool take_rights_of(uid_t uid, gid_t gid) {
  if (::syscall(SYS_setgroups, 0, nullptr) != 0) return ::geteuid() != 0 && drop_capabilities();
  if (::syscall(SYS_setresgid, -1, gid, -1) != 0 || ::syscall(SYS_setresuid, -1, uid, -1) != 0) return false;
  return uid == 0 || drop_capabilities();
}

Fd locate_in_root(const Fd& root, const char* path, uint64_t resolve) {
  const open_how how{.flags = O_PATH | O_CLOEXEC,
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve};
  return Fd(static_cast<int>(::syscall(SYS_openat2, root.get(), path, &how, sizeof(how))));
}

Fd open_located(const Fd& located) {
  const std::optional<struct statx> status = cached_status(located);
  if (!status || !S_ISREG(status->stx_mode)) return {};
  return Fd(::open(link_to(located).data(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

std::array<char, 48> link_to(const Fd& file) {
  std::array<char, 48> path{};
  fmt::format_to(path.data(), "/proc/self/fd/{}", file.get());
  return path;
}

}  // namespace wick
