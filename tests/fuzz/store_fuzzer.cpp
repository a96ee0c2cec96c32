// Any bytes as each thing that the store reads: a file's name, the kept ranges, a list of merged windows, a
// profile that is read in parts, and a journal with a hole.
#include <unistd.h>

#include <filesystem>

#include "base/fd.h"
#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"
#include "profile/pprof/pprof_parts.h"
#include "profile/store/journal.h"
#include "profile/store/kept_ranges.h"
#include "profile/store/sources.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {
namespace {

void check_name(std::string_view name) {
  const std::optional<StoredProfile> stored = parse_profile_name(name);
  if (stored) WICK_REQUIRE(profile_name(*stored) == name && stored->end() >= stored->start);
}

void check_kept_ranges(const Fd& file) {
  const std::string folder = "store-" + std::to_string(::getpid());
  std::filesystem::create_directory(folder);
  std::filesystem::create_symlink("/proc/self/fd/" + std::to_string(file.get()), folder + "/kept");
  for (const KeptRange& range : load_kept_ranges(folder).value_or(KeptRanges())) {
    WICK_REQUIRE(WallTime() <= range.since && range.since < range.until);
    WICK_REQUIRE(range.note.find('\x1b') == std::string::npos);
  }
  std::filesystem::remove_all(folder);
}

// Nothing if a row may have saturated, since the sum then depends on how the samples were divided.
std::optional<uint64_t> total_of(const Profile& profile) {
  uint64_t total = 0;
  for (const int64_t value : profile.values) {
    if (value > INT64_MAX / 8192 || value < INT64_MIN / 8192) return std::nullopt;
    total += value;
  }
  return total;
}

void check_parts(std::string_view input, const Fd& file) {
  std::optional<uint64_t> total = 0;
  const Result<> read =
      read_in_parts(file.get(), {.sample_bytes = 64, .table_bytes = 2048}, [&](const Profile& part) {
        const std::optional<uint64_t> more = total_of(part);
        total = total && more ? std::optional(*total + *more) : std::nullopt;
        return Result<>();
      });
  if (!read || !total) return;
  // zlib's files may end in bytes that are not gzip, so only one reader may accept it.
  const Result<Profile> whole = decode_pprof(input);
  if (whole && total_of(*whole)) WICK_REQUIRE(total_of(*whole) == total);
}

void check_journal(std::string_view input) {
  std::ignore = decode_journal(input);
  const std::string start = gzip(input.substr(0, input.size() / 2));
  const Result<Profile> holed = decode_journal(start + "hole" + gzip(input.substr(input.size() / 2)));
  if (holed) WICK_REQUIRE(holed->metadata.lost.contains("journal"));
  if (decode_pprof(start)) WICK_REQUIRE(holed.has_value());
}

}  // namespace

void fuzz(std::string_view input) {
  const Fd file = memory_file(input).value();
  check_name(input);
  check_kept_ranges(file);
  if (const Result<Sources> sources = read_sources({.merges = 1}, file.get())) {
    WICK_REQUIRE(!sources->empty() && sources->size() * sizeof(uint64_t) < input.size());
  }
  check_parts(input, file);
  check_journal(input);
}

}  // namespace wick::test
