#include "profile/import/import.h"

#include <algorithm>

#include "profile/import/cpuprofile.h"
#include "profile/import/folded.h"
#include "profile/import/go_dump.h"
#include "profile/import/go_text.h"
#include "profile/import/import_limits.h"
#include "profile/import/other_formats.h"
#include "profile/import/perf_data.h"
#include "profile/import/perf_script.h"
#include "profile/pprof/gzip.h"

namespace wick {
namespace {

constexpr size_t kStartBytes = size_t{64} << 10;
constexpr size_t kJudgedBytes = 256;  // So many tell text from binary data.

// Unpacked. Damage to the gzip data is reported by whoever reads the rest.
std::string start_of(std::string_view bytes) {
  if (!is_gzip(bytes)) return std::string(bytes.substr(0, kStartBytes));
  std::string start;
  const Result<> unpacked = gunzip_in_pieces(bytes, SIZE_MAX, [&start](std::string_view piece) -> Result<> {
    start += piece.substr(0, kStartBytes - start.size());
    if (start.size() < kStartBytes) return {};
    return fail("enough");
  });
  return unpacked || start.size() >= kJudgedBytes ? start : std::string();
}

// Whichever field a pprof file starts with, a key, an id or a length below 9 follows within a few bytes.
bool is_text(std::string_view start) {
  return !start.empty() &&
         std::ranges::none_of(start.substr(0, kJudgedBytes), [](unsigned char c) { return c < '\t'; });
}

Result<Profile> parse_lines(std::string_view bytes, std::unique_ptr<LineParser> parser) {
  LineFeeder lines(std::move(parser));
  const auto take = [&lines](std::string_view piece) { return lines.take(piece); };
  WICK_CHECK(is_gzip(bytes) ? gunzip_in_pieces(bytes, import_limits::kTextBytes, take) : take(bytes));
  return lines.finish();
}

// Stops at the first goroutine.
class GoDumpFinder : public LineParser {
 public:
  explicit GoDumpFinder(bool& is_found) : is_found_(is_found) {}

  Result<> take(std::string_view line) override {
    is_found_ = looks_like_go_dump({&line, 1});
    if (is_found_) return fail("enough");
    return {};
  }
  Result<Profile> finish() override { return Profile(); }

 private:
  bool& is_found_;
};

// A dump may follow a log of any length, whose lines may even end in numbers.
bool holds_go_dump(std::string_view bytes) {
  bool is_found = false;
  std::ignore = parse_lines(bytes, std::make_unique<GoDumpFinder>(is_found));
  return is_found;
}

Result<Profile> import_by_start(std::string_view bytes) {
  const std::string start = start_of(bytes);
  const size_t size = bytes.size();
  if (is_perf_data(start))
    return import_perf_bytes(is_gzip(bytes) ? WICK_TRY(gunzip(bytes, import_limits::kTextBytes)) : bytes);

  // From the surest signs to the weakest: many a text has lines that end in a number.
  const std::vector<std::string_view> lines = lines_of(is_text(start) ? start : std::string_view());
  if (looks_like_go_text(lines)) return parse_lines(bytes, go_text_parser(size));
  if (std::optional<Error> other = explain_other_format(start, is_text(start))) return Failure(*other);
  if (looks_like_cpuprofile(start))
    return import_cpuprofile(is_gzip(bytes) ? WICK_TRY(gunzip(bytes, import_limits::kJsonBytes)) : bytes,
                             size);
  if (looks_like_go_dump(lines)) return parse_lines(bytes, go_dump_parser(size));
  if (looks_like_perf_script(lines)) return parse_lines(bytes, perf_script_parser(size));
  if (looks_like_perf_frames(lines)) {
    return fail(
        "it is `perf script` text without the field `time`, by which Wick finds where a sample starts",
        "run `perf script -F +pid`, or add `time` to the fields of -F");
  }
  if (is_text(start) && holds_go_dump(bytes)) return parse_lines(bytes, go_dump_parser(size));
  const bool is_json = start.starts_with("{\"") || start.starts_with("[{");
  if (!is_json && looks_folded(lines)) return parse_lines(bytes, folded_parser(size));
  return fail(
      "not a valid pprof profile, nor text in a format that Wick knows",
      "give pprof, folded stacks, perf.data or `perf script` text, a .cpuprofile, or a Go text profile");
}

}  // namespace

bool is_foreign(std::string_view bytes) {
  const std::string start = start_of(bytes);
  return is_text(start) || is_perf_data(start) || explain_other_format(start, false);
}

Result<Profile> import_profile(std::string_view bytes) {
  Result<Profile> profile = import_by_start(bytes);
  // Damaged gzip unpacks to anything until its checksum is reached, and is then the better reason.
  if (!profile && is_gzip(bytes) && profile.error().code != EFBIG) {
    if (Result<> whole = gunzip_in_pieces(bytes, import_limits::kTextBytes);
        !whole && whole.error().code != EFBIG)
      return Failure(whole.error());
  }
  return profile;
}

}  // namespace wick
