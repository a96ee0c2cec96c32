#include "profile/store/journal_recovery.h"

#include <algorithm>

#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"
#include "profile/store/bit_check.h"
#include "profile/store/stream_patch.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// Past this many damaged places, the rest is given up.
constexpr size_t kMostFaults = 256;
// The start of a member can also occur inside one, by chance.
constexpr int kMostEndsTried = 3;

size_t next_member(std::string_view bytes, size_t after) {
  return std::min(bytes.find(kMemberStart, after + 1), bytes.size());
}

std::optional<std::string> correct_first_member(std::string_view bytes) {
  size_t end = 0;
  for (int tried = 0; tried < kMostEndsTried && end < bytes.size(); ++tried) {
    end = next_member(bytes, end);
    std::optional<std::string> member = correct_bit(bytes.substr(0, end));
    if (member && whole_members(*member, pprof_limits::kBytes) == *member) return member;
  }
  return std::nullopt;
}

// As a crash leaves the last member. After a power cut, zeros can follow.
bool is_cut_short(std::string_view bytes) {
  bytes = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
  const Result<> unpacked = gunzip_in_pieces(bytes, pprof_limits::kBytes);
  return !unpacked && unpacked.error().code == ENODATA;
}

// The stretches of whole members between those that are lost. The last is empty if the end is lost.
Result<std::vector<std::string>> find_stretches(std::string_view bytes, size_t& corrected_bits) {
  std::vector<std::string> stretches(1);
  for (size_t faults = 0;; ++faults) {
    const std::string_view whole = WICK_TRY(whole_members(bytes, pprof_limits::kBytes));
    stretches.back() += whole;
    bytes.remove_prefix(whole.size());
    if (bytes.empty()) return stretches;
    if (const std::optional<std::string> member = correct_first_member(bytes);
        member && faults < kMostFaults) {
      stretches.back() += *member;
      bytes.remove_prefix(member->size());
      ++corrected_bits;
      continue;
    }
    const size_t next = faults < kMostFaults ? next_member(bytes, 0) : bytes.size();
    if (next == bytes.size() && is_cut_short(bytes)) return stretches;
    if (stretches.front().empty()) return fail("its start is damaged");
    if (!stretches.back().empty()) stretches.emplace_back();
    bytes.remove_prefix(next);
  }
}

Result<Profile> decode_around_gaps(const std::vector<std::string>& stretches) {
  const PatchedStream patched = WICK_TRY(patch_stream(stretches));
  Profile profile = WICK_TRY(decode_pprof(patched.bytes));
  // The update after a gap has about a second's samples.
  for (const auto& [before, after] : patched.durations_at_gaps) {
    if (after - 1s > before && after <= profile.duration)
      profile.metadata.episodes.push_back({EpisodeKind::kGap, profile.start + before, after - 1s - before});
  }
  return profile;
}

}  // namespace

Result<RecoveredJournal> recover_journal(std::string_view bytes) {
  RecoveredJournal recovered;
  const std::vector<std::string> stretches = WICK_TRY(find_stretches(bytes, recovered.corrected_bits));
  recovered.lost_stretches = stretches.size() - 1;
  const auto decode_first = [&] { return decode_pprof(stretches.front()); };
  recovered.profile =
      WICK_TRY(recovered.lost_stretches == 0
                   ? decode_first()
                   : decode_around_gaps(stretches).or_else([&](const Error&) { return decode_first(); }));
  if (recovered.lost_stretches > 0) recovered.profile.metadata.lost["journal"] += recovered.lost_stretches;
  return recovered;
}

}  // namespace wick
