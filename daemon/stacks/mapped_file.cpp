#include "daemon/stacks/mapped_file.h"

#include <elf.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <climits>

#include "base/abandonable.h"
#include "daemon/stacks/kernel_path.h"
#include "daemon/worker/background.h"
#include "daemon/worker/foreign_files.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr auto kOpenTimeout = 3s;

Background openers(1024);

// Devices are not compared, because overlayfs and btrfs report others than the kernel side sees.
bool is_same_file(const Fd& file, const wick_file_key& key) {
  struct stat status{};
  struct statfs filesystem{};
  if (::fstat(file.get(), &status) != 0) return false;
  const std::optional<struct statx> fresh = cached_status(file);
  return fresh && looks_like(*fresh, key) &&
         (status.st_ino == key.inode ||
          (::fstatfs(file.get(), &filesystem) == 0 && filesystem.f_type == OVERLAYFS_SUPER_MAGIC));
}

// O_PATH throughout: whatever now has the name, be it a FIFO or a device, is not opened.
Fd locate(const char* link) { return Fd(::open(link, O_PATH | O_CLOEXEC)); }

bool is_our_root(const Fd& root) {
  const std::optional<struct statx> ours = cached_status(locate("/"));
  const std::optional<struct statx> theirs = cached_status(root);
  return ours && theirs && ours->stx_mnt_id == theirs->stx_mnt_id && ours->stx_ino == theirs->stx_ino;
}

// The kernel side's paths begin at the root of the mount namespace, which after chroot is above the
// process's.
const char* path_within(const Fd& root, const std::string& path) {
  std::array<char, PATH_MAX> folder{};
  const ssize_t size = ::readlink(link_to(root).data(), folder.data(), folder.size());
  const bool is_within =
      size > 1 && path.starts_with(std::string_view(folder.data(), size)) && path[size] == '/';
  return path.c_str() + (is_within ? size : 0);
}

// Through the process while it lives, which also finds deleted files; else by the path. A file that has
// changed since its sample is taken only from the process, which runs what is in it.
Result<CodeFile> open_code(const wick_file_record& record, const std::string& path, FileVersion& version) {
  const std::string root_link = fmt::format("/proc/{}/root", record.tid);
  const std::string link =
      record.end == 0 ? fmt::format("/proc/{}/exe", record.tid)
                      : fmt::format("/proc/{}/map_files/{:x}-{:x}", record.tid, record.start, record.end);
  OpenedFiles files = open_abandonably([&]() -> OpenedFiles {
    Fd root = locate(root_link.c_str());
    Fd found = locate(link.c_str());
    const bool is_mapped = is_same_file(found, record.key);
    if (!is_mapped) found = locate_in_root(root, path_within(root, path), RESOLVE_NO_SYMLINKS);
    if (!is_same_file(found, record.key))
      found = locate_in_root(locate("/"), path.c_str(), RESOLVE_NO_SYMLINKS);
    if (!is_same_file(found, record.key)) return {};
    Fd readable = open_located(found);
    version.fingerprint = fingerprint_of(readable, record.key.size);
    const std::optional<struct statx> status = cached_status(found);
    if (!status || (!is_mapped && has_changed_since(*status, record.key))) return {};
    version.key.changed_seconds = status->stx_ctime.tv_sec;
    version.key.changed_nanoseconds = status->stx_ctime.tv_nsec;
    version.links = status->stx_nlink;
    return {std::move(readable), std::move(found), std::move(root)};
  });
  if (!files.located) return fail("it was gone before it could be opened");
  if (!files.readable) return fail("it cannot be opened for reading", "run `wick doctor`");
  CodeFile code{.id = new_file_id(),
                .fd = std::move(files.readable),
                .path = path_within(files.root, path),
                .uid = record.uid,
                .gid = record.gid,
                .root_is_unknown = !files.root,
                .located = std::move(files.located)};
  if (!is_our_root(files.root)) code.root = std::move(files.root);
  return code;
}

Result<uint64_t> read_fingerprint_again(const CodeFile& code, uint64_t size) {
  const std::string link = fmt::format("/proc/{}/fd/{}", ::getpid(), code.located.get());
  std::optional<uint64_t> fingerprint;
  run_abandonable([&] { fingerprint = fingerprint_of(open_located(locate(link.c_str())), size); });
  if (!fingerprint) return fail("it can no longer be read");
  return *fingerprint;
}

std::shared_future<Result<CodeFile>> settled(Result<CodeFile> code) {
  std::promise<Result<CodeFile>> promise;
  promise.set_value(std::move(code));
  return promise.get_future();
}

}  // namespace

MappedFile::MappedFile(uint32_t id, const wick_file_key& key, std::string path,
                       std::shared_future<Result<CodeFile>> code)
    : id_(id),
      key_(key),
      path_(std::move(path)),
      code_(std::move(code)),
      deadline_(std::chrono::steady_clock::now() + kOpenTimeout) {}

std::shared_ptr<const MappedFile> MappedFile::open(const wick_file_record& record,
                                                   const MappedFile* earlier) {
  const std::string path = path_in(record);
  auto version = std::make_shared<FileVersion>(FileVersion{.key = record.key});
  const bool has_earlier = earlier != nullptr && earlier->is_settled() && earlier->code_.get();
  const FileVersion before = has_earlier ? *earlier->version_ : FileVersion();
  const uint64_t earlier_id = has_earlier ? earlier->code_.get()->id : 0;
  const auto open = [record, path, version, before, earlier_id] {
    Result<CodeFile> code = open_code(record, path, *version);
    // An upgrade unlinks the file and replaces its debug file, which the worker may still have under that id.
    if (code && before.fingerprint && before.fingerprint == version->fingerprint &&
        before.links != version->links)
      code->id = earlier_id;
    return code;
  };
  auto file = std::make_shared<MappedFile>(record.id, record.key, path, openers.start(open));
  file->version_ = std::move(version);
  return file;
}

std::shared_ptr<const MappedFile> MappedFile::generated(const wick_file_record& record,
                                                        std::shared_ptr<JitProcess> process) {
  auto file = std::make_shared<MappedFile>(record.id, record.key, "[anon]", settled(CodeFile()));
  file->jit_process_ = std::move(process);
  return file;
}

Result<std::shared_ptr<const MappedFile>> MappedFile::vdso() {
  const std::string path = "[vdso]";
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
  std::string_view image;  // Empty if the kernel was booted without one.
  if (header != nullptr) {
    image = {reinterpret_cast<const char*>(header),
             header->e_shoff + size_t{header->e_shnum} * header->e_shentsize};
  }
  CodeFile code{.id = new_file_id(), .fd = WICK_TRY(memory_file(image)), .path = path};
  return std::make_shared<MappedFile>(WICK_VDSO_FILE, wick_file_key{}, path, settled(std::move(code)));
}

Result<> MappedFile::check_unchanged(const CodeFile& code) const {
  if (!version_) return {};
  const std::optional<struct statx> status = cached_status(code.located);
  if (!status || !looks_like(*status, key_))
    return fail("it was overwritten or touched after it was sampled");
  if (!has_changed_since(*status, version_->key)) return {};
  auto again =
      openers.start([code = code_, size = key_.size] { return read_fingerprint_again(*code.get(), size); });
  if (again.wait_for(kOpenTimeout) != std::future_status::ready) return fail("opening it takes too long");
  const uint64_t fingerprint = WICK_TRY(again.get());
  if (fingerprint != version_->fingerprint) return fail("it was overwritten after it was sampled");
  return {};
}

Result<const CodeFile*> MappedFile::wait_until_open() const {
  if (code_.wait_until(deadline_) != std::future_status::ready) return fail("opening it takes too long");
  const Result<CodeFile>& code = code_.get();
  if (!code) return Failure(code.error());
  return &*code;
}

bool MappedFile::is_settled() const { return code_.wait_for(0s) == std::future_status::ready; }

bool MappedFile::failed_to_open() const { return is_settled() && !code_.get(); }

}  // namespace wick
