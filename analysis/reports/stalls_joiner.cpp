#include "analysis/reports/stalls_joiner.h"

#include <algorithm>

#include "analysis/query/range_cut.h"
#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

// Open waits are read a moment before their window ends.
constexpr std::chrono::seconds kEndSlack{2};

}  // namespace

uint32_t StallPieces::note_host(std::string_view name, const Profile& profile) {
  const uint32_t host = hosts_.id(name);
  latest_.resize(hosts_.names().size());
  TimeSpan& latest = latest_[host];
  latest = {std::max(latest.first, profile.start), std::max(latest.last, profile.start + profile.duration)};
  return host;
}

std::vector<StallPiece> StallPieces::find(const Profile& profile, std::span<const int64_t> weights) {
  std::vector<uint32_t> hosts(profile.label_sets.size());
  const bool has_stalls = std::ranges::count(profile.strings, kLabels.stall.name) != 0;
  for (LabelSetId id = 0; id < hosts.size() && (has_stalls || id == 0); ++id) {
    const Label* const host = find_label(profile, id, kLabels.host);
    has_host_label_ |= host != nullptr;
    hosts[id] = note_host(host != nullptr ? profile.strings[host->text] : profile.metadata.host, profile);
  }
  if (hosts.empty() && !has_host_label_) note_host(profile.metadata.host, profile);

  const StallRows stalls(profile);
  std::vector<StallPiece> pieces;
  for (size_t i = 0; has_stalls && i < weights.size(); ++i) {
    const Sample& row = profile.samples[i];
    const StallLabels* const stall = stalls.of(row);
    if (stall == nullptr || weights[i] <= 0 || row.time <= kNoTime) continue;
    const TimeSpan stretch = row.stretch();
    pieces.push_back({.host = hosts[row.labels],
                      .pid = stall->pid,
                      .tid = stall->tid,
                      .kind = stall->kind,
                      .span = {std::min(stall->start_of(row), stretch.first), stretch.last},
                      .covered = stretch.length(),
                      .end = stall->is_ongoing ? StallEnd::kOngoing : StallEnd::kSeen,
                      .claim = {!profile.stacks[row.stack].empty(), weights[i]},
                      .row = i});
  }
  // A summary has the pieces of several files, and of equal ones the first gives the stack.
  if (profile.summed)
    std::ranges::stable_sort(pieces, {}, [](const StallPiece& piece) { return piece.span.last; });
  return pieces;
}

StallEnd StallPieces::end_of(const StallPiece& stall) const {
  if (stall.end == StallEnd::kSeen) return StallEnd::kSeen;
  const TimeSpan& latest = latest_[stall.host];
  const bool reaches_end = stall.span.last > latest.first && stall.span.last >= latest.last - kEndSlack;
  return reaches_end ? StallEnd::kOngoing : StallEnd::kUnseen;
}

std::string_view StallPieces::host_name(uint32_t host) const {
  return has_host_label_ || latest_.size() > 1 ? std::string_view(hosts_.names()[host]) : "";
}

}  // namespace wick
