#include "cli/push/cursor.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "profile/store/new_file.h"

namespace wick {
namespace {

constexpr size_t kMostBytes = size_t{256} << 20;
constexpr size_t kSpareLines = 10'000;

std::string window_line(uint64_t window, WallTime end) {
  return fmt::format("window {} {}\n", window, end.time_since_epoch().count());
}

std::string part_line(uint64_t file, uint64_t part) { return fmt::format("part {} {}\n", file, part); }

}  // namespace

Result<PushCursor> PushCursor::open(const std::string& folder, std::string_view store) {
  const std::string fix = "give --state a directory that you can write to";
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return fail_errno("cannot create the directory " + printable(folder), fix, error.value());
  PushCursor cursor;
  cursor.path_ = fmt::format("{}/{}.cursor", folder, store);
  cursor.lock_.reset(
      ::open(fmt::format("{}/{}.lock", folder, store).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!cursor.lock_) return fail_errno("cannot write to " + printable(folder), fix);
  if (::flock(cursor.lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    return fail(fmt::format("another `wick push --{}` keeps its state in {}", store, printable(folder)),
                "stop it, or give this one another --state");
  }
  if (::access(cursor.path_.c_str(), F_OK) == 0) WICK_CHECK(cursor.load());
  return cursor;
}

Result<> PushCursor::load() {
  std::string text = WICK_TRY(read_file(path_, kMostBytes));
  text.erase(text.rfind('\n') + 1);  // A crash can cut the last line short.
  size_t number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    uint64_t first = 0;
    uint64_t second = 0;
    if (words.empty()) continue;
    if (words.size() != 3 || (words[0] != "window" && words[0] != "part") ||
        !absl::SimpleAtoi(words[1], &first) || !absl::SimpleAtoi(words[2], &second)) {
      return fail(fmt::format("{}:{}: the line is damaged", printable(path_), number),
                  "delete the line; the profile that it recorded will be sent again");
    }
    if (words[0] == "part") {
      parts_.emplace(first, second);
    } else {
      windows_[first] = WallTime(std::chrono::nanoseconds(second));
    }
  }
  return rewrite();
}

std::optional<WallTime> PushCursor::find(uint64_t window) const {
  const auto found = windows_.find(window);
  return found == windows_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<WallTime> PushCursor::newest() const {
  std::optional<WallTime> newest;
  for (const auto& [window, end] : windows_) newest = std::max(newest.value_or(end), end);
  return newest;
}

std::set<uint64_t> PushCursor::parts_of(uint64_t file) const {
  std::set<uint64_t> parts;
  for (auto part = parts_.lower_bound({file, 0}); part != parts_.end() && part->first == file; ++part)
    parts.insert(part->second);
  return parts;
}

Result<> PushCursor::append(const std::string& lines) {
  lines_ += std::ranges::count(lines, '\n');
  if (is_new()) return {};
  return write_all(journal_.get(), lines, "cannot write to " + printable(path_), "free some space there");
}

Result<> PushCursor::add_part(uint64_t file, uint64_t part) {
  parts_.emplace(file, part);
  return append(part_line(file, part));
}

Result<> PushCursor::add_file(uint64_t file, const Sources& windows, WallTime end) {
  std::string lines;
  for (const uint64_t window : windows) {
    if (windows_.emplace(window, end).second) lines += window_line(window, end);
  }
  parts_.erase(parts_.lower_bound({file, 0}), parts_.upper_bound({file, UINT64_MAX}));
  WICK_CHECK(append(lines));
  if (!is_new() && ::fdatasync(journal_.get()) != 0) return fail_errno("cannot sync " + printable(path_));
  return {};
}

Result<> PushCursor::save(WallTime oldest, const std::set<uint64_t>& unfinished) {
  const size_t stale =
      std::erase_if(parts_, [&](const auto& part) { return !unfinished.contains(part.first); });
  if (!is_new() && stale == 0 && lines_ < 2 * windows_.size() + kSpareLines) return {};
  absl::erase_if(windows_, [oldest](const auto& window) { return window.second < oldest; });
  return rewrite();
}

Result<> PushCursor::rewrite() {
  std::string lines;
  for (const auto& [window, end] : windows_) lines += window_line(window, end);
  for (const auto& [file, part] : parts_) lines += part_line(file, part);
  NewFile fresh = WICK_TRY(NewFile::create(path_ + ".new", path_, 0600));
  WICK_CHECK(fresh.write(lines));
  WICK_CHECK(fresh.rename(NewFile::Existing::kReplace));
  journal_ = WICK_TRY(open_file(path_, O_WRONLY | O_APPEND));
  lines_ = windows_.size() + parts_.size();
  return {};
}

}  // namespace wick
