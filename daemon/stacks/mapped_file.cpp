#include "daemon/stacks/mapped_file.h"

#include <elf.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <climits>
#include <mutex>
#include <vector>

#include "base/abandonable.h"
#include "base/background.h"
#include "daemon/stacks/kernel_path.h"
#include "symbolizer/locate/foreign_files.h"
#include "symbolizer/worker/sandbox.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr auto kRereadTimeout = 3s;
constexpr const char* kVdsoPath = "[vdso]";
constexpr size_t kLargestVdso = 64 << 10;

Background rereaders(64);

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

// The kernel side's paths begin at Wick's root or that of the mount namespace, which after chroot is above
// the process's.
const char* path_within(const Fd& root, const std::string& path) {
  std::array<char, PATH_MAX> folder{};
  const ssize_t size = ::readlink(link_to(root).data(), folder.data(), folder.size());
  const bool is_within =
      size > 1 && path.starts_with(std::string_view(folder.data(), size)) && path[size] == '/';
  return path.c_str() + (is_within ? size : 0);
}

// Through the process while it lives, which also finds deleted files; else by the path. A file that has
// changed since its sample is taken only from the process, which runs what is in it, unless its
// fingerprint `is_known`.
Result<CodeFile> open_code(const FilePlace& place, FileVersion& version, bool is_known) {
  const wick_file_key key = version.key;
  const std::string& path = place.path;
  const std::string root_link = fmt::format("/proc/{}/root", place.tid);
  const std::string link = place.link();
  OpenedFiles files = open_abandonably([&]() -> OpenedFiles {
    Fd root = locate(root_link.c_str());
    Fd found = locate(link.c_str());
    const bool is_mapped = is_same_file(found, key);
    if (!is_mapped) found = locate_in_root(root, path_within(root, path), RESOLVE_NO_SYMLINKS);
    if (!is_same_file(found, key)) found = locate_in_root(locate("/"), path.c_str(), RESOLVE_NO_SYMLINKS);
    if (!is_same_file(found, key)) return {};
    Fd readable = open_located(found);
    version.fingerprint = fingerprint_of(readable, key.size);
    const std::optional<struct statx> status = cached_status(found);
    if (!status || (!is_mapped && !is_known && has_changed_since(*status, key))) return {};
    version.key.changed_seconds = status->stx_ctime.tv_sec;
    version.key.changed_nanoseconds = status->stx_ctime.tv_nsec;
    return {std::move(readable), std::move(found), std::move(root)};
  });
  if (!files.located) return fail("it was gone before it could be opened");
  if (!files.readable) return fail("it cannot be opened for reading", "run `wick doctor`");
  CodeFile code{.id = new_file_id(),
                .fd = std::move(files.readable),
                .path = path_within(files.root, path),
                .uid = place.uid,
                .gid = place.gid,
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

Result<CodeFile> read_vdso(const FilePlace& place) {
  std::string image(std::min<uint64_t>(place.end - place.start, kLargestVdso), '\0');
  const iovec local{image.data(), image.size()};
  const iovec remote{reinterpret_cast<void*>(place.start), image.size()};
  if (::process_vm_readv(static_cast<pid_t>(place.tid), &local, 1, &remote, 1, 0) <= 0)
    return fail("its process was gone before it could be read");
  return CodeFile{.id = new_file_id(),
                  .fd = WICK_TRY(memory_file(image)),
                  .path = kVdsoPath,
                  .uid = place.uid,
                  .gid = place.gid};
}

}  // namespace

FilePlace FilePlace::of(const wick_file_record& record) {
  return {record.tid, record.start, record.end, record.uid, record.gid, path_in(record)};
}

std::string FilePlace::link() const {
  return end == 0 ? fmt::format("/proc/{}/exe", tid)
                  : fmt::format("/proc/{}/map_files/{:x}-{:x}", tid, start, end);
}

// An opening that is under way shares it.
struct MappedFile::State {
  // Of the first opening that succeeded.
  struct Known {
    FileVersion version;
    uint64_t code_id = 0;
  };

  Result<CodeFile> open(const wick_file_key& key) {
    std::unique_lock lock(mutex);
    const FilePlace first = announced;
    const std::optional<FilePlace> second = sleeper;
    const bool is_known = known && known->version.fingerprint;
    lock.unlock();
    FileVersion version{.key = key};
    Result<CodeFile> code = open_code(first, version, is_known);
    if (!code && second) code = open_code(*second, version = {.key = key}, is_known);
    if (!code) return code;
    lock.lock();
    if (!known) known = {version, code->id};
    code->id = known->code_id;
    return code;
  }

  std::optional<Known> read_known() {
    const std::lock_guard lock(mutex);
    return known;
  }

  std::mutex mutex;
  FilePlace announced;
  std::optional<FilePlace> sleeper;
  std::optional<Known> known;
  std::vector<std::weak_ptr<const OpenedFile>> openings;  // The newest first.
};

std::shared_ptr<const MappedFile> MappedFile::announced(const wick_file_record& record) {
  auto file = std::make_shared<MappedFile>(record.id, record.key, path_in(record));
  file->state_ = std::make_shared<State>();
  file->state_->announced = FilePlace::of(record);
  return file;
}

std::shared_ptr<const MappedFile> MappedFile::generated(const wick_file_record& record,
                                                        std::shared_ptr<GeneratedCode> process) {
  auto file = std::make_shared<MappedFile>(record.id, record.key, "[anon]");
  file->in_memory_ = OpenedFile::of(CodeFile());
  file->jit_process_ = std::move(process);
  return file;
}

Result<std::shared_ptr<const MappedFile>> MappedFile::vdso() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
  std::string_view image;  // Empty if the kernel was booted without one.
  if (header != nullptr) {
    image = {reinterpret_cast<const char*>(header),
             header->e_shoff + size_t{header->e_shnum} * header->e_shentsize};
  }
  CodeFile code{.id = new_file_id(), .fd = WICK_TRY(memory_file(image)), .path = kVdsoPath};
  auto file = std::make_shared<MappedFile>(WICK_VDSO_FILE, wick_file_key{}, kVdsoPath);
  file->in_memory_ = OpenedFile::of(std::move(code));
  return file;
}

std::shared_ptr<const MappedFile> MappedFile::other_vdso(const wick_file_record& record) {
  auto file = std::make_shared<MappedFile>(record.id, record.key, kVdsoPath);
  file->in_memory_ = OpenedFile::start([place = FilePlace::of(record)] { return read_vdso(place); }, nullptr);
  return file;
}

void MappedFile::note_announced(const FilePlace& place) const {
  const std::lock_guard lock(state_->mutex);
  state_->announced = place;
}

// Its user is not known, so debug files are looked for as nobody.
void MappedFile::note_sleeper(uint32_t tid, const wick_mapping& mapping) const {
  if (!state_) return;
  const std::lock_guard lock(state_->mutex);
  state_->sleeper = {tid, mapping.start, mapping.end, kNobody, kNobody, path_};
}

std::shared_ptr<const OpenedFile> MappedFile::open_anew(std::shared_ptr<const void> claim) const {
  auto opened =
      OpenedFile::start([state = state_, key = key_] { return state->open(key); }, std::move(claim));
  failed_to_open_ = false;
  const std::lock_guard lock(state_->mutex);
  std::erase_if(state_->openings, [](const auto& opening) { return opening.expired(); });
  state_->openings.insert(state_->openings.begin(), opened);
  return opened;
}

// After a failure that someone keeps, or one that is stuck, another try would fare no better.
std::shared_ptr<const OpenedFile> MappedFile::opened() const {
  if (!state_) {
    failed_to_open_ = !in_memory_->wait() && in_memory_->has_failed();
    return in_memory_;
  }
  std::unique_lock lock(state_->mutex);
  const std::vector<std::weak_ptr<const OpenedFile>> openings = state_->openings;
  lock.unlock();
  std::shared_ptr<const OpenedFile> best;
  for (const std::weak_ptr<const OpenedFile>& opening : openings) {
    if (auto kept = opening.lock(); kept && (!best || !best->wait())) best = std::move(kept);
  }
  if (!best) best = open_anew(nullptr);
  failed_to_open_ = !best->wait() && best->has_failed();
  return best;
}

bool MappedFile::goes_on_as(const MappedFile& later) const {
  if (!later.opened()->wait()) return false;
  const std::optional<State::Known> theirs = later.state_->read_known();
  const std::lock_guard lock(state_->mutex);
  std::optional<State::Known>& ours = state_->known;
  if (!ours || !theirs || !ours->version.fingerprint ||
      ours->version.fingerprint != theirs->version.fingerprint)
    return false;
  ours->version = theirs->version;
  return true;
}

Result<> MappedFile::check_unchanged(const std::shared_ptr<const OpenedFile>& opened) const {
  const std::optional<State::Known> known = state_ ? state_->read_known() : std::nullopt;
  if (!known) return {};
  const CodeFile* code = WICK_TRY(opened->wait());
  const std::optional<struct statx> status = cached_status(code->located);
  if (!status || !looks_like(*status, key_))
    return fail("it was overwritten or touched after it was sampled");
  if (!has_changed_since(*status, known->version.key)) return {};
  auto again =
      rereaders.start([opened, code, size = key_.size] { return read_fingerprint_again(*code, size); });
  if (again.wait_for(kRereadTimeout) != std::future_status::ready) return fail("opening it takes too long");
  const uint64_t fingerprint = WICK_TRY(again.get());
  if (fingerprint != known->version.fingerprint) return fail("it was overwritten after it was sampled");
  return {};
}

}  // namespace wick
