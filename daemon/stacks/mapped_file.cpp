#include "daemon/stacks/mapped_file.h"

#include <elf.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>
#include <system_error>
#include <thread>

#include "daemon/stacks/kernel_path.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr auto kOpenTimeout = 3s;
constexpr int kMaxOpensUnderWay = 1024;

std::atomic<uint64_t> files_opened;
std::atomic<int> opens_under_way;

// Devices are not compared, because overlayfs and btrfs report others than the kernel side sees.
bool is_same_file(int fd, const wick_file_key& key) {
  struct stat status{};
  struct statfs filesystem{};
  return ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
         static_cast<__u64>(status.st_size) == key.size && status.st_mtim.tv_sec == key.modified_seconds &&
         status.st_mtim.tv_nsec == key.modified_nanoseconds &&
         (status.st_ino == key.inode ||
          (::fstatfs(fd, &filesystem) == 0 && filesystem.f_type == OVERLAYFS_SUPER_MAGIC));
}

// O_PATH throughout: whatever now has the name, be it a FIFO or a device, is not opened.
Fd locate(const std::string& link) { return Fd(::open(link.c_str(), O_PATH | O_CLOEXEC)); }

Fd locate_below(const Fd& root, const std::string& path) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
  return Fd(static_cast<int>(::syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof(how))));
}

bool shares_our_mounts(const std::string& process) {
  struct stat ours{};
  struct stat theirs{};
  return ::stat("/proc/self/ns/mnt", &ours) == 0 && ::stat((process + "/ns/mnt").c_str(), &theirs) == 0 &&
         ours.st_ino == theirs.st_ino;
}

// Through the process while it lives, which also finds deleted files; else by the path.
Result<CodeFile> open_code(const wick_file_record& record, const std::string& path) {
  const std::string process = fmt::format("/proc/{}", record.tid);
  Fd found =
      locate(record.end == 0 ? process + "/exe"
                             : fmt::format("{}/map_files/{:x}-{:x}", process, record.start, record.end));
  CodeFile code{.id = ++files_opened, .path = path, .uid = record.uid, .gid = record.gid};
  if (!shares_our_mounts(process)) code.root = locate(process + "/root");
  if (!is_same_file(found.get(), record.key)) found = locate_below(code.root, path);
  if (!is_same_file(found.get(), record.key)) found = locate_below(locate("/"), path);
  if (!is_same_file(found.get(), record.key)) return fail("it was gone before it could be opened");
  code.fd = WICK_TRY(open_file(fmt::format("/proc/self/fd/{}", found.get()), O_RDONLY | O_NONBLOCK));
  return code;
}

std::shared_future<Result<CodeFile>> settled(Result<CodeFile> code) {
  std::promise<Result<CodeFile>> promise;
  promise.set_value(std::move(code));
  return promise.get_future();
}

std::shared_future<Result<CodeFile>> open_in_background(const wick_file_record& record,
                                                        const std::string& path) {
  if (opens_under_way >= kMaxOpensUnderWay) return settled(fail("too many other files are still opening"));
  std::packaged_task<Result<CodeFile>()> task([record, path] {
    Result<CodeFile> code = open_code(record, path);
    --opens_under_way;
    return code;
  });
  std::shared_future<Result<CodeFile>> code = task.get_future();
  try {
    std::thread(std::move(task)).detach();
  } catch (const std::system_error& error) {
    return settled(fail_errno("cannot start a thread to open it", {}, error.code().value()));
  }
  ++opens_under_way;
  return code;
}

}  // namespace

MappedFile::MappedFile(uint32_t id, const wick_file_key& key, std::string path,
                       std::shared_future<Result<CodeFile>> code)
    : id_(id),
      key_(key),
      path_(std::move(path)),
      code_(std::move(code)),
      deadline_(std::chrono::steady_clock::now() + kOpenTimeout) {}

std::shared_ptr<const MappedFile> MappedFile::open(const wick_file_record& record) {
  const std::string path = path_in(record);
  return std::make_shared<MappedFile>(record.id, record.key, path, open_in_background(record, path));
}

Result<std::shared_ptr<const MappedFile>> MappedFile::vdso() {
  const std::string path = "[vdso]";
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
  std::string_view image;  // Empty if the kernel was booted without one.
  if (header != nullptr) {
    image = {reinterpret_cast<const char*>(header),
             header->e_shoff + size_t{header->e_shnum} * header->e_shentsize};
  }
  CodeFile code{.id = ++files_opened, .fd = WICK_TRY(memory_file(image)), .path = path};
  return std::make_shared<MappedFile>(WICK_VDSO_FILE, wick_file_key{}, path, settled(std::move(code)));
}

Result<> MappedFile::check_unchanged(const CodeFile& code) const {
  if (id_ == WICK_VDSO_FILE || is_same_file(code.fd.get(), key_)) return {};
  return fail("it was overwritten or touched after it was sampled");
}

Result<const CodeFile*> MappedFile::wait_until_open() const {
  if (code_.wait_until(deadline_) != std::future_status::ready) return fail("opening it takes too long");
  const Result<CodeFile>& code = code_.get();
  if (!code) return Failure(code.error());
  return &*code;
}

bool MappedFile::failed_to_open() const {
  return code_.wait_for(0s) == std::future_status::ready && !code_.get();
}

}  // namespace wick
