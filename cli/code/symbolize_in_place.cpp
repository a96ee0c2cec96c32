#include "cli/code/symbolize_in_place.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <set>

#include "analysis/query/archive.h"
#include "analysis/query/file_sources.h"
#include "analysis/query/read_plan.h"
#include "base/text.h"
#include "cli/common/index_folder.h"
#include "cli/common/output.h"
#include "control/client.h"
#include "profile/import/import.h"
#include "profile/pprof/pprof.h"
#include "profile/store/new_file.h"
#include "profile/store/stored_profile.h"
#include "symbolizer/locate/foreign_files.h"

namespace wick {
namespace {

namespace fs = std::filesystem;

// The folders are listed again for files that the daemon wrote meanwhile: a merge that read its inputs
// before they were rewritten leaves one without the new names.
constexpr int kMaxRounds = 4;
constexpr const char* kWriteACopy = "run as the file's owner or as root, or write a copy with -o";

Result<> copy_rights(const Fd& from, int to, const std::string& path) {
  constexpr const char* kAclName = "system.posix_acl_access";
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t acl_size = ::fgetxattr(from.get(), kAclName, acl.data(), acl.size());
  if (acl_size < 0) ::fremovexattr(to, kAclName);  // The folder's default.
  struct stat old{};
  if (::fstat(from.get(), &old) != 0 || ::fchown(to, old.st_uid, old.st_gid) != 0 ||
      (acl_size >= 0 && ::fsetxattr(to, kAclName, acl.data(), acl_size, 0) != 0) ||
      ::fchmod(to, old.st_mode & ACCESSPERMS) != 0) {
    return fail_errno("cannot keep the owner and mode of " + printable(path), kWriteACopy);
  }
  return {};
}

// Replaces `old` and nothing else, whatever happens to its path meanwhile. Fails with ENOENT if the file is
// gone, where a plain rename would bring it back.
Result<> swap_file(const std::string& path, const Fd& old, std::string_view bytes) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  if (error) return fail_errno("cannot write " + printable(path), {}, error.value());
  const Fd folder = WICK_TRY(open_file(real.parent_path(), O_RDONLY | O_DIRECTORY));
  ::flock(folder.get(), LOCK_EX);  // Two runs would share the temporary name.
  const fs::path held = fmt::format("/proc/self/fd/{}", folder.get());
  const std::string target = held / real.filename();
  const std::string temporary = held / kSymbolizingName;
  const Failure replaced = fail(printable(path) + " was replaced while it was being read", "run this again");

  // Ctrl-C would leave the temporary file behind.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  const absl::Cleanup unblock = [&before] { ::pthread_sigmask(SIG_SETMASK, &before, nullptr); };

  if (fs::exists(target, error) && !is_at(old, target, AT_SYMLINK_NOFOLLOW)) return replaced;
  Result<NewFile> file = NewFile::create(temporary, path, 0600);  // In the end it removes the old version.
  if (!file && file.error().fix.empty()) file.error().fix = kWriteACopy;
  WICK_CHECK(file);
  WICK_CHECK(copy_rights(old, file->fd(), path));
  WICK_CHECK(file->write(bytes));
  const auto swap = [&] {
    return ::renameat2(AT_FDCWD, temporary.c_str(), AT_FDCWD, target.c_str(), RENAME_EXCHANGE) == 0;
  };
  if (!swap()) {
    return fail_errno("cannot replace " + printable(path),
                      errno == EINVAL
                          ? "its file system cannot exchange files atomically: write a copy with -o"
                          : kWriteACopy);
  }
  if (!is_at(old, temporary, AT_SYMLINK_NOFOLLOW) && swap()) return replaced;
  return sync_path(held);
}

class Rewriter {
 public:
  Rewriter(const TimeRange& range, LateNames& names) : range_(range), names_(names) {}

  Result<Rewrites> run(const std::vector<std::string>& paths) && {
    for (int round = 0; round < kMaxRounds; ++round) {
      for (const std::string& path : paths) WICK_CHECK(note_path(path));
      if (noted_.empty()) break;
      names_.look_up();
      for (const std::string& path : std::exchange(noted_, {})) count(rewrite(path));
    }
    return std::move(rewrites_);
  }

 private:
  struct Contents {
    Fd file;
    std::string bytes;
  };

  static Failure about(const std::string& path, Error error) {
    error.message.insert(0, printable(path) + ": ");
    return Failure(std::move(error));
  }

  static Result<Contents> read(const std::string& path) {
    Fd file = WICK_TRY(open_regular_file(path));
    Result<std::string> bytes = read_all(file.get(), pprof_limits::kBytes);
    if (!bytes) return about(path, bytes.error());
    return Contents{std::move(file), std::move(*bytes)};
  }

  // A file that has gone since it was listed is no failure.
  void count(const Result<>& outcome) {
    if (outcome || outcome.error().code == ENOENT) return;
    ++rewrites_.failed;
    print_error(outcome.error());
  }

  Result<> note_path(const std::string& path) {
    std::error_code error;
    const bool is_folder = fs::is_directory(path, error);
    if (error && !seen_.contains(path))
      return fail_errno("cannot read " + printable(path), {}, error.value());
    if (is_folder) return note_folder(path);
    if (is_archive(path))
      return fail(printable(path) + " is an archive", "write its profile to a file with -o");
    count(note_file(path));
    return {};
  }

  Result<> note_folder(const std::string& path) {
    for (const auto& source : WICK_TRY(open_path(path))) {
      const ProfileSource::Listing listing = WICK_TRY(ReadPlan(range_).choose(*source));
      for (const StoredProfile& file : listing.files) count(note_file(source->path_of(file)));
    }
    return {};
  }

  Result<> note_file(const std::string& path) {
    if (!seen_.insert(path).second) return {};
    const std::string bytes = WICK_TRY(read(path)).bytes;
    if (is_foreign(bytes))
      return about(path, {"--in-place rewrites only pprof files", "write a new file with -o"});
    const Result<Profile> profile = decode_pprof(bytes);
    if (!profile) return about(path, profile.error());
    if (range_.is_bounded() && !range_.overlaps(profile->start, profile->duration)) return {};
    if (const Result<> noted = names_.note(bytes); !noted) return about(path, noted.error());
    noted_.push_back(path);
    return {};
  }

  Result<> rewrite(const std::string& path) {
    const Contents old = WICK_TRY(read(path));
    const Result<std::optional<std::string>> edited = names_.apply(old.bytes);
    if (!edited) return about(path, edited.error());
    if (!*edited) {
      ++rewrites_.unchanged;
      return {};
    }
    // The new names could take it past a limit.
    if (const Result<Profile> profile = decode_pprof(**edited); !profile) return about(path, profile.error());
    WICK_CHECK(swap_file(path, old.file, **edited));
    names_.confirm();
    rewrites_.rewritten.push_back(path);
    return {};
  }

  TimeRange range_;
  LateNames& names_;
  std::set<std::string> seen_;
  std::vector<std::string> noted_;
  Rewrites rewrites_;
};

}  // namespace

Result<Rewrites> symbolize_in_place(const Input& input, LateNames& names) {
  std::vector<std::string> paths = input.paths;
  if (paths.empty()) {
    const ControlReply status = WICK_TRY(input.daemons[0].ask({{"request", "status"}}));
    paths.push_back(status.fields.at("directory").get<std::string>() + "/profiles");
  }
  Rewrites rewrites = WICK_TRY(Rewriter(input.query.range, names).run(paths));
  // The daemon sees to its own.
  std::set<fs::path> folders;
  for (const fs::path file : input.paths.empty() ? std::vector<std::string>() : rewrites.rewritten)
    folders.insert(fs::absolute(file).parent_path());
  for (const fs::path& folder : folders) {
    if (!list_summaries(folder).empty()) refresh_summaries(folder);
  }
  if (rewrites.rewritten.size() + rewrites.unchanged + rewrites.failed != 0) return rewrites;
  return Failure(explain_empty(input, 0));
}

}  // namespace wick
