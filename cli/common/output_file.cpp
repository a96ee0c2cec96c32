#include "cli/common/output_file.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "analysis/query/archive.h"
#include "base/account.h"
#include "base/text.h"
#include "cli/common/output.h"
#include "profile/import/folded.h"
#include "profile/import/import.h"
#include "profile/import/perf_data.h"
#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"

namespace wick {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kOldSuffix = ".old";

Failure cannot_write(const std::string& path, int code = errno) {
  return fail_errno("cannot write " + printable(path),
                    "give -o a file in a writable directory with free space", code);
}

Result<> write_to(const Fd& file, const std::string& path, std::string_view bytes) {
  if (!file) return cannot_write(path);
  if (const Result<> written = write_all(file.get(), bytes); !written)
    return cannot_write(path, written.error().code);
  return {};
}

bool is_standard_output(const std::string& path) {
  struct stat output{};
  struct stat file{};
  return path == "-" || (::fstat(STDOUT_FILENO, &output) == 0 && ::stat(path.c_str(), &file) == 0 &&
                         output.st_dev == file.st_dev && output.st_ino == file.st_ino);
}

// Follows symbolic links, so that it is their target that is replaced.
Result<fs::path> target_of(const std::string& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(path, error);
  if (error) return cannot_write(path, error.value());
  if (fs::is_directory(target, error)) return cannot_write(path, EISDIR);
  return target;
}

std::string name_beside(const fs::path& target) {
  return target.parent_path() / fmt::format(".wick-{}-{:x}", ::getpid(), ::arc4random());
}

bool is_among(const std::string& path, const std::vector<std::string>& inputs) {
  return std::ranges::any_of(inputs, [&path](const std::string& input) {
    std::error_code ignored;
    return fs::equivalent(path, input == "-" ? "/dev/stdin" : input, ignored);
  });
}

bool is_profile(OutputKind kind) { return kind == OutputKind::kProfile || kind == OutputKind::kArchive; }

// A damaged one too, as far as that shows. Not folded stacks, which may be an earlier export.
bool holds_profile(const std::string& path) {
  const std::string bytes = read_file(path, pprof_limits::kBytes).value_or("");
  if (is_gzip(bytes) || is_archive(path) || is_perf_data(bytes)) return true;
  const Profile profile =
      (is_foreign(bytes) ? import_profile(bytes) : decode_pprof(bytes)).value_or(Profile());
  return !profile.samples.empty() && default_column_of(profile) != kWeightColumn;
}

// A new file takes over the owner and the mode of the old one. Not in a folder such as /tmp, where a stranger
// can put a file in the way to be given the next.
bool passes_on_rights(const struct stat& old, const fs::path& target) {
  const std::optional<FileOwner> user = sudo_user();
  if (old.st_uid == ::geteuid() || (user && old.st_uid == user->uid)) return true;
  std::error_code ignored;
  return (fs::status(target.parent_path() / ".", ignored).permissions() & fs::perms::sticky_bit) ==
         fs::perms::none;
}

// Only root may give a file away, and not on every file system.
bool set_rights(const Fd& file, const struct stat* old) {
  std::optional<FileOwner> owner = sudo_user();
  if (old != nullptr && (old->st_uid != 0 || !owner)) owner = FileOwner{old->st_uid, old->st_gid};
  if (owner && ::fchown(file.get(), owner->uid, owner->gid) != 0 && errno != EPERM && errno != EINVAL)
    return false;
  return old == nullptr || ::fchmod(file.get(), old->st_mode & ACCESSPERMS) == 0;
}

Result<> replace_and_keep(const std::string& incomplete, const std::string& target, const std::string& path) {
  const std::string old = target + std::string(kOldSuffix);
  if (::rename(target.c_str(), old.c_str()) != 0) {
    return fail_errno(fmt::format("cannot keep the earlier {} as {}", printable(path), printable(old)),
                      "move it away, or name another file with -o");
  }
  if (::rename(incomplete.c_str(), target.c_str()) != 0) {
    const int code = errno;
    std::ignore = ::rename(old.c_str(), target.c_str());
    return cannot_write(path, code);
  }
  print_error({fmt::format("the earlier {} is kept as {}", printable(path),
                           printable(fs::path(old).filename().native()))});
  return {};
}

}  // namespace

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return is_standard_output(path) || fs::is_other(path, ignored);
}

Result<> check_spares_profiles(const std::string& path, OutputKind kind,
                               const std::vector<std::string>& inputs) {
  std::error_code ignored;
  if (path == "-" || !fs::is_regular_file(path, ignored)) return {};
  const std::string fix = "name another file with -o";
  if (is_profile(kind)) {
    const std::string old = WICK_TRY(target_of(path)).native() + std::string(kOldSuffix);
    if (!is_among(old, inputs)) return {};
    return fail(fmt::format("{} is an input, and the earlier {} would take its place", printable(old),
                            printable(path)),
                fix);
  }
  if (is_among(path, inputs)) return fail(printable(path) + " is an input, and -o would overwrite it", fix);
  if (holds_profile(path))
    return fail(printable(path) + " looks like a profile, and -o would overwrite it",
                fix + ", or delete it first");
  return {};
}

Result<> check_room(const std::string& path, size_t bytes) {
  const std::string trial = name_beside(WICK_TRY(target_of(path)));
  const Fd file(::open(trial.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return cannot_write(path);
  const absl::Cleanup remove_trial = [&trial] { ::unlink(trial.c_str()); };
  if (const int code = ::posix_fallocate(file.get(), 0, static_cast<off_t>(bytes)); code != 0)
    return cannot_write(path, code);
  return {};
}

Result<Fd> replace_output(const std::string& path, std::string_view bytes, OutputKind kind,
                          const Fd& earlier) {
  const fs::path target = WICK_TRY(target_of(path));
  struct stat old{};
  const bool exists = ::stat(target.c_str(), &old) == 0;
  const bool is_private = kind == OutputKind::kArchive || kind == OutputKind::kSecret;
  const bool inherits = exists && !is_private && passes_on_rights(old, target);
  const mode_t mode = inherits || is_private ? 0600 : 0666;

  const std::string incomplete = name_beside(target);
  Fd file(::open(incomplete.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) return cannot_write(path);
  const absl::Cleanup remove_incomplete = [&incomplete] { ::unlink(incomplete.c_str()); };
  if (!set_rights(file, inherits ? &old : nullptr)) return cannot_write(path);
  WICK_CHECK(write_to(file, path, bytes));
  if (::fsync(file.get()) != 0) return cannot_write(path);

  if (is_profile(kind) && old.st_size > 0 && !is_at(earlier, target)) {
    WICK_CHECK(replace_and_keep(incomplete, target, path));
  } else if (::rename(incomplete.c_str(), target.c_str()) != 0) {
    return cannot_write(path);
  }
  return file;
}

Result<> write_output(const std::string& path, std::string_view bytes, OutputKind kind) {
  if (is_standard_output(path)) return print(bytes);
  if (is_stream(path)) return write_to(Fd(::open(path.c_str(), O_WRONLY | O_CLOEXEC)), path, bytes);
  WICK_CHECK(replace_output(path, bytes, kind));
  return {};
}

}  // namespace wick
