#include "profile/store/kept_ranges.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "profile/store/new_file.h"

namespace wick {
namespace {

using std::chrono::seconds;

constexpr size_t kMaxFileBytes = size_t{1} << 20;
constexpr auto kLastTime = std::chrono::floor<seconds>(WallTime::max());

std::string path_in(const std::string& directory, std::string_view name) {
  return fmt::format("{}/{}", directory, name);
}

std::string temporary_in(const std::string& directory, std::string_view name) {
  return fmt::format("{}/.{}.incomplete", directory, name);
}

// "ID SINCE UNTIL NOTE", in Unix seconds.
std::optional<KeptRange> parse_line(absl::string_view line) {
  const std::vector<std::string> words = absl::StrSplit(line, absl::MaxSplits(' ', 3));
  uint32_t id = 0;
  int64_t since = 0;
  int64_t until = 0;
  if (words.size() < 3 || !absl::SimpleAtoi(words[0], &id) || !absl::SimpleAtoi(words[1], &since) ||
      !absl::SimpleAtoi(words[2], &until) || since < 0 || since >= until ||
      seconds(until) > kLastTime.time_since_epoch()) {
    return std::nullopt;
  }
  return KeptRange{id, WallTime(seconds(since)), WallTime(seconds(until)),
                   words.size() > 3 ? printable(words[3]) : ""};
}

}  // namespace

bool is_kept(const KeptRanges& ranges, const StoredProfile& profile) {
  return std::ranges::any_of(ranges, [&](const KeptRange& range) { return range.protects(profile); });
}

Result<KeptRange> add_range(KeptRanges& ranges, WallTime since, WallTime until, std::string_view note) {
  if (since < WallTime() || since >= until || until > kLastTime) {
    return fail_invalid("a kept range must start before it ends, between 1970 and 2262",
                        "give --since the earlier time");
  }
  if (note.size() > kMaxNoteBytes) {
    return fail_invalid(fmt::format("the note is {} bytes long", note.size()),
                        fmt::format("shorten it to {} bytes", kMaxNoteBytes));
  }
  KeptRange range{1, std::chrono::floor<seconds>(since), std::chrono::ceil<seconds>(until), printable(note)};
  for (const KeptRange& other : ranges) {
    if (other.since == range.since && other.until == range.until && other.note == range.note) return other;
    range.id = std::max(range.id, other.id + 1);
  }
  if (ranges.size() >= kMaxKeptRanges) {
    return fail(fmt::format("{} ranges are kept already, which is the limit", ranges.size()),
                "see `wick keep --list`, and release one with `wick keep --release ID`", ENOSPC);
  }
  return ranges.emplace_back(std::move(range));
}

KeptRanges within_limits(KeptRanges triggered, std::span<const StoredProfile> profiles, WallTime now,
                         uint64_t room) {
  std::erase_if(triggered, [&](const KeptRange& range) { return now - range.until > kTriggerLife; });
  std::ranges::sort(triggered, {}, &KeptRange::since);
  uint64_t bytes = 0;
  for (const StoredProfile& profile : std::views::reverse(profiles)) {
    if (!is_kept(triggered, profile) || (bytes += profile.bytes) <= room) continue;
    std::erase_if(triggered, [&](const KeptRange& range) { return range.since < profile.end(); });
    break;
  }
  return triggered;
}

Result<KeptRanges> load_kept_ranges(const std::string& directory, std::string_view name) {
  ::unlink(temporary_in(directory, name).c_str());
  const std::string path = path_in(directory, name);
  const Fd file = WICK_TRY(open_file(path, O_RDONLY | O_NONBLOCK));
  const Result<std::string> text = read_all(file.get(), kMaxFileBytes);
  if (!text) return fail(fmt::format("{}: {}", path, text.error().message), "correct or delete the file");
  KeptRanges ranges;
  size_t number = 0;
  for (const absl::string_view line : absl::StrSplit(*text, '\n')) {
    ++number;
    if (line.empty()) continue;
    const std::optional<KeptRange> range = parse_line(line);
    if (!range) {
      return fail(fmt::format("{}:{}: not a kept range", path, number),
                  "write the line as ID SINCE UNTIL NOTE with Unix seconds, or delete it");
    }
    ranges.push_back(*range);
  }
  return ranges;
}

// The last range takes the file with it, so releasing it needs no free space.
Result<> save_kept_ranges(const std::string& directory, const KeptRanges& ranges, std::string_view name) {
  const std::string path = path_in(directory, name);
  if (ranges.empty()) {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) return fail_errno("cannot delete " + path);
    return sync_path(directory);
  }
  std::string text;
  for (const KeptRange& range : ranges) {
    text += fmt::format("{} {} {} {}\n", range.id, range.since.time_since_epoch() / seconds(1),
                        range.until.time_since_epoch() / seconds(1), range.note);
  }
  NewFile file = WICK_TRY(NewFile::create(temporary_in(directory, name), path, 0640));
  WICK_CHECK(file.write(text));
  return file.rename(NewFile::Existing::kReplace);
}

bool has_kept_file(const std::string& directory) {
  return ::access(path_in(directory, kKeptFile).c_str(), F_OK) == 0;
}

}  // namespace wick
