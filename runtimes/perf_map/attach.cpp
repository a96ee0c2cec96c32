#include "runtimes/perf_map/attach.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <set>

#include "base/abandonable.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

constexpr auto kPatience = 10s;
constexpr std::chrono::microseconds kPollInterval = 5ms;

// Nobody else makes a map executable, so this marks those that are Wick's to delete.
constexpr mode_t kOwnMapMode = 0700;

enum class Answer : uint8_t { kWritten, kRefused, kNone };

// The protocol's version, the operation and its three arguments.
constexpr auto kRequest = "1\0jcmd\0Compiler.perfmap\0\0\0"sv;

// Other JVMs name their threads differently. The service thread starts last, once a signal would be
// understood. A JVM whose socket has been deleted may take the signal for a request to print its threads.
bool awaits_signal(const ProcessFacts& jvm) {
  std::set<std::string> names;
  std::error_code error;
  std::filesystem::directory_iterator task(jvm.thread + "/task", error);
  for (; task != std::filesystem::directory_iterator(); task.increment(error))
    names.insert(read_file(task->path() / "comm", 64).value_or(""));
  return names.contains("VM Thread\n") && names.contains("Signal Dispatch\n") &&
         names.contains("Service Thread\n") && !names.contains("Attach Listener\n");
}

bool catches_quit(const Fd& process) {
  std::array<char, 16384> status{};
  const Fd file(::openat(process.get(), "status", O_RDONLY | O_CLOEXEC));
  if (::read(file.get(), status.data(), status.size() - 1) <= 0) return false;
  const std::string_view mask = status_field(status.data(), "\nSigCgt:\t");
  uint64_t caught = 0;
  std::from_chars(mask.data(), mask.data() + mask.size(), caught, 16);
  return (caught >> (SIGQUIT - 1) & 1) != 0;
}

// All but the constructor runs in an abandonable process, and so allocates nothing.
class Attachment {
 public:
  explicit Attachment(const ProcessFacts& jvm)
      : jvm_(jvm),
        trigger_(fmt::format(".attach_pid{}", jvm.innermost_pid)),
        socket_(fmt::format(".java_pid{}", jvm.innermost_pid)),
        map_(fmt::format("perf-{}.map", jvm.innermost_pid)) {}

  // Returns the JVM's /tmp.
  [[nodiscard]] Fd enter() const {
    const Fd root = reach(jvm_.root);
    return take_rights_of(jvm_.uid, jvm_.gid) ? locate_in_root(root, "/tmp") : Fd();
  }

  void wake_listener() const {
    const Fd process = reach(jvm_.folder, O_RDONLY);
    const Fd tmp = enter();
    // A trigger that is there already means that a signal is on its way, and a second one would be too many.
    if (const Fd old = locate(tmp, trigger_); old && !jvm_.could_have_written(old)) remove(tmp, trigger_);
    if (create(tmp, trigger_) &&
        (locate(tmp, socket_) || !catches_quit(process) ||
         ::syscall(SYS_pidfd_send_signal, process.get(), SIGQUIT, nullptr, 0) != 0)) {
      return remove(tmp, trigger_);
    }
    // If the JVM is stopped, the trigger has to stay until it takes the signal.
    for (auto waited = 0us; waited < kPatience && locate(tmp, trigger_); waited += kPollInterval) {
      if (locate(tmp, socket_) || !catches_quit(process)) return remove(tmp, trigger_);
      ::usleep(kPollInterval.count());
    }
  }

  // The JVM would follow a link at the map's path, wait at a FIFO with a lock held, and print any error.
  [[nodiscard]] OpenedFiles fetch_map() const {
    const Fd tmp = enter();
    const Fd socket = connect(tmp);
    if (!socket) return {};
    remove(tmp, trigger_);
    create(tmp, map_, kOwnMapMode);
    OpenedFiles map;
    const Answer answer = is_writable(locate(tmp, map_)) ? request_map(socket) : Answer::kRefused;
    if (answer == Answer::kWritten) {
      map.located = locate(tmp, map_);
      if (jvm_.could_have_written(map.located)) map.readable = open_located(map.located);
    }
    // A JVM that is stopped or busy writes the map later, so its name must not be free meanwhile.
    const std::optional<struct statx> left = cached_status(locate(tmp, map_));
    if (answer != Answer::kNone && left && (left->stx_mode & ACCESSPERMS) == kOwnMapMode) remove(tmp, map_);
    return map;
  }

 private:
  static Fd locate(const Fd& tmp, const std::string& name) {
    return Fd(::openat(tmp.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  }
  static bool create(const Fd& tmp, const std::string& name, mode_t mode = 0600) {
    return static_cast<bool>(
        Fd(::openat(tmp.get(), name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode)));
  }
  static void remove(const Fd& tmp, const std::string& name) { ::unlinkat(tmp.get(), name.c_str(), 0); }

  [[nodiscard]] bool is_writable(const Fd& file) const {
    const std::optional<struct statx> status = cached_status(file);
    return status && S_ISREG(status->stx_mode) && status->stx_uid == jvm_.uid && status->stx_nlink == 1 &&
           (status->stx_mode & S_IWUSR) != 0;
  }

  // Containers that share a /tmp can have a pid in common, so the socket may be another process's.
  [[nodiscard]] Fd connect(const Fd& tmp) const {
    const Fd located = locate(tmp, socket_);
    const std::optional<struct statx> status = cached_status(located);
    if (!status || !S_ISSOCK(status->stx_mode) || status->stx_uid != jvm_.uid) return {};
    Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval timeout{.tv_sec = kPatience.count()};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
      ::setsockopt(socket.get(), SOL_SOCKET, option, &timeout, sizeof(timeout));
    sockaddr_un address{.sun_family = AF_UNIX};
    std::ranges::copy(link_to(located), address.sun_path);
    ucred peer{};
    socklen_t size = sizeof(peer);
    if (::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0 ||
        ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid != jvm_.id.pid) {
      return {};
    }
    return socket;
  }

  // The answer begins with a status, and comes once the map is written.
  static Answer request_map(const Fd& socket) {
    std::array<char, 1024> answer{};
    if (::send(socket.get(), kRequest.data(), kRequest.size(), MSG_NOSIGNAL) != std::ssize(kRequest))
      return Answer::kRefused;
    if (::recv(socket.get(), answer.data(), answer.size(), MSG_WAITALL) < 0 && errno == EAGAIN)
      return Answer::kNone;
    return answer[0] == '0' && answer[1] == '\n' ? Answer::kWritten : Answer::kRefused;
  }

  const ProcessFacts& jvm_;
  std::string trigger_;
  std::string socket_;
  std::string map_;
};

}  // namespace

OpenedFiles ask_for_perf_map(const ProcessFacts& jvm, const JvmOptions& options) {
  if (options.is_too_old) return {};
  const Attachment attachment(jvm);
  const auto fetch = [&] { return attachment.fetch_map(); };
  OpenedFiles map = open_abandonably(fetch);
  // A program that embeds a JVM may have a handler of its own for the signal.
  if (map.readable || !options.accepts_attaching || !jvm.has_java_launcher || !awaits_signal(jvm)) return map;
  run_abandonable([&] { attachment.wake_listener(); });
  return open_abandonably(fetch);
}

}  // namespace wick
