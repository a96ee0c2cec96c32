#include "symbolizer/locate/debug_access.h"

#include <elf.h>
#include <linux/openat2.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/background.h"
#include "symbolizer/locate/foreign_files.h"

namespace wick {
namespace {

using Deadline = std::chrono::steady_clock::time_point;

// Once a stalled file system has swallowed this many, targets' files are not opened.
Background openers(8);

// Files in /proc, where a read can block or consume, have a size of 0.
Fd open_if_elf(const Fd& located) {
  struct stat status{};
  if (::fstat(located.get(), &status) != 0 || status.st_size < EI_NIDENT) return {};
  Fd file = open_located(located);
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
  if (error || !std::filesystem::read_symlink(link_to(found).data(), error).string().starts_with(inside))
    return {};
  return open_if_elf(found);
}

// Whatever the root was, it held the file's own folder.
bool stays_in_folder_of(const std::string& file, const std::string& path) {
  return path.starts_with(file.substr(0, file.rfind('/') + 1)) && path.find("/../") == std::string::npos;
}

Fd open_as_target(const CodeFile& target, const std::string& path, Deadline deadline,
                  const std::atomic<bool>& cancelled) {
  // Or else each further file on a stalled mount would swallow a thread.
  if (std::chrono::steady_clock::now() >= deadline) return {};
  if (target.root_is_unknown && !stays_in_folder_of(target.path, path)) return {};
  Fd held(::fcntl(target.root.get(), F_DUPFD_CLOEXEC, 0));
  if (target.root && !held) return {};
  const uint64_t resolve = target.root_is_unknown ? RESOLVE_NO_SYMLINKS : 0;
  std::future<Result<Fd>> file = openers.start(
      [held = std::move(held), path, resolve, uid = target.uid, gid = target.gid]() -> Result<Fd> {
        return open_abandonably([&]() -> OpenedFiles {
                 const Fd root = held ? reach(held) : Fd(::open("/", O_PATH | O_CLOEXEC));
                 if (!take_rights_of(uid, gid)) return {};
                 return {open_if_elf(locate_in_root(root, path.c_str(), resolve))};
               })
            .readable;
      });
  while (file.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    if (cancelled || std::chrono::steady_clock::now() >= deadline) return {};
  }
  return file.get().value_or(Fd());
}

}  // namespace

Fd open_debug_file(const DebugPath& wanted, const CodeFile& target, Deadline deadline,
                   const std::atomic<bool>& cancelled, std::string_view debug_folder) {
  if (!wanted.path.starts_with('/')) return {};
  if (wanted.base == DebugPath::Base::kTargetRoot) {
    return open_as_target(target, wanted.path, deadline, cancelled);
  }
  if (Fd file = open_in_debug_folder(std::string(debug_folder), wanted.path)) return file;
  // A container may have debug packages of its own.
  return target.root
             ? open_as_target(target, std::string(kSystemDebugFolder) + wanted.path, deadline, cancelled)
             : Fd();
}

}  // namespace wick
