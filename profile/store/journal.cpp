#include "profile/store/journal.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "profile/pprof/open_waits.h"
#include "profile/pprof/pprof.h"
#include "profile/store/bit_check.h"
#include "profile/store/journal_recovery.h"

namespace wick {
namespace {

constexpr std::string_view kSuffix = ".journal";
constexpr std::string_view kIncompleteSuffix = ".journal.incomplete";
constexpr const char* kMakeRoom = "free some space there, or lower storage.max_size";

bool is_own_name(std::string_view name, std::string_view ending) {
  const size_t digits = name.find_first_not_of("0123456789");
  return digits > 0 && digits != std::string_view::npos && name.substr(digits) == ending;
}

void name_unseen_waits(Metadata& metadata) {
  if (!metadata.rates.empty() && metadata.rates.back().stall.count() != 0) metadata.lost["open_waits"] = 1;
}

}  // namespace

Journal::Journal(std::string directory) : directory_(std::move(directory)), stream_(name_unseen_waits) {}

Result<> Journal::update(const Profile& profile, const Revision& revision) {
  return stream_.update(profile, revision, [&](const std::string& member, bool is_first) {
    return is_first ? replace(profile.start, member) : append(member);
  });
}

Result<> Journal::append(const std::string& member) {
  struct stat status{};
  if (::fstat(file_.get(), &status) == 0 && status.st_nlink == 0) {
    return fail_errno("cannot add to " + path_, {}, ENOENT);
  }
  return write_all(file_.get(), with_bit_check(member), "cannot add to " + path_, kMakeRoom);
}

Result<> Journal::replace(WallTime start, const std::string& member) {
  const std::string stem = fmt::format("{}/{}", directory_, start.time_since_epoch().count());
  const std::string incomplete = stem + std::string(kIncompleteSuffix);
  path_ = stem + std::string(kSuffix);
  const absl::Cleanup remove_incomplete = [&incomplete] { ::unlink(incomplete.c_str()); };
  file_ = WICK_TRY(open_file(incomplete, O_WRONLY | O_CREAT | O_EXCL, 0600));
  WICK_CHECK(append(member));
  if (::rename(incomplete.c_str(), path_.c_str()) != 0) return fail_errno("cannot write " + path_, kMakeRoom);
  return {};
}

void Journal::discard() {
  if (!path_.empty()) ::unlink(std::exchange(path_, {}).c_str());
  stream_.begin_anew();
  file_.reset();
}

std::vector<std::string> Journal::find_others() const {
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory_, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (is_own_name(name, kIncompleteSuffix)) ::unlink(entry->path().c_str());
    if (is_own_name(name, kSuffix) && entry->path() != path_) paths.push_back(entry->path());
  }
  std::ranges::sort(paths);
  return paths;
}

Result<Profile> decode_journal(std::string_view bytes) { return WICK_TRY(recover_journal(bytes)).profile; }

Result<Profile> decode_also_unfinished(std::string_view bytes) {
  Result<Profile> whole = decode_pprof(bytes);
  if (whole) return resolve_markers(std::move(*whole), true);
  if (whole.error().code != ENODATA) return whole;
  Result<Profile> start = decode_journal(bytes);
  return start && start->metadata.lost.contains("unfinished") ? start : whole;
}

}  // namespace wick
