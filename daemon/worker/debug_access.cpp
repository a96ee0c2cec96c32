#include "daemon/worker/debug_access.h"

#include <elf.h>
#include <linux/openat2.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <future>
#include <thread>

#include "daemon/worker/sandbox.h"

namespace wick {
namespace {

// Threads that a stalled file system has swallowed. With this many, targets' files are not opened.
constexpr int kMaxOpeningThreads = 8;
std::atomic<int> opening_threads = 0;

std::string link_to(const Fd& fd) { return "/proc/thread-self/fd/" + std::to_string(fd.get()); }

// `found` is an O_PATH descriptor, so no FIFO or device has been opened yet. Files in /proc, where a read can
// block or consume, have a size of 0.
Fd reopen_if_elf(const Fd& found) {
  struct stat status{};
  if (!found || ::fstat(found.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size < EI_NIDENT) {
    return {};
  }
  Fd file(::open(link_to(found).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::array<char, SELFMAG> magic{};
  if (!file || ::pread(file.get(), magic.data(), magic.size(), 0) != SELFMAG) return {};
  return std::string_view(magic.data(), magic.size()) == ELFMAG ? std::move(file) : Fd();
}

// Some distributions' links leave the folder and come back, so what counts is where the path ends.
Fd open_in_debug_folder(const std::string& folder, const std::string& path) {
  if (std::filesystem::path(path).relative_path().lexically_normal().string().starts_with("..")) return {};
  const Fd found(::open((folder + path).c_str(), O_PATH | O_CLOEXEC));
  if (!found) return {};
  std::error_code error;
  const std::string inside = std::filesystem::canonical(folder, error) / "";
  if (error || !std::filesystem::read_symlink(link_to(found), error).string().starts_with(inside)) return {};
  return reopen_if_elf(found);
}

// Changes this thread alone; glibc's setgroups() would change them all. An unprivileged caller has no rights
// to give up, and keeps its own.
bool take_rights_of(uid_t uid, gid_t gid) {
  if (::syscall(SYS_setgroups, 0, nullptr) != 0) return ::geteuid() != 0 && drop_capabilities();
  ::setfsgid(gid);
  ::setfsuid(uid);
  // These calls report no error, only the value before.
  if (static_cast<gid_t>(::setfsgid(gid)) != gid || static_cast<uid_t>(::setfsuid(uid)) != uid) return false;
  return uid == 0 || drop_capabilities();
}

Fd open_in_root(const Fd& root, const std::string& path) {
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  return reopen_if_elf(
      Fd(static_cast<int>(::syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how))));
}

// On a thread of its own, which never needs its rights back and can be left behind if the open blocks.
Fd open_as_target(const CodeFile& target, const std::string& path, Deadline deadline,
                  const std::atomic<bool>& cancelled) {
  Fd root(target.root ? ::fcntl(target.root.get(), F_DUPFD_CLOEXEC, 0) : ::open("/", O_PATH | O_CLOEXEC));
  if (!root || opening_threads >= kMaxOpeningThreads) return {};
  std::packaged_task<Fd()> task([root = std::move(root), path, uid = target.uid, gid = target.gid] {
    ++opening_threads;
    Fd file = take_rights_of(uid, gid) ? open_in_root(root, path) : Fd();
    --opening_threads;
    return file;
  });
  std::future<Fd> file = task.get_future();
  try {
    std::thread(std::move(task)).detach();
  } catch (const std::system_error&) {
    return {};
  }
  while (file.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    if (cancelled || std::chrono::steady_clock::now() >= deadline) return {};
  }
  return file.get();
}

}  // namespace

Fd open_debug_file(const DebugPath& wanted, const CodeFile& target,
                   std::span<const std::string> debug_folders, Deadline deadline,
                   const std::atomic<bool>& cancelled) {
  if (!wanted.path.starts_with('/')) return {};
  if (wanted.base == DebugPath::Base::kTargetRoot) {
    return open_as_target(target, wanted.path, deadline, cancelled);
  }
  for (const std::string& folder : debug_folders) {
    if (Fd file = open_in_debug_folder(folder, wanted.path)) return file;
  }
  // A container may have debug packages of its own.
  return target.root ? open_as_target(target, "/usr/lib/debug" + wanted.path, deadline, cancelled) : Fd();
}

}  // namespace wick
