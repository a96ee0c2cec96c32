// Makes one stall of the pieces that it left in several windows, in whatever order those are read.
//
// Only stalls that still lack a piece are kept, so memory does not grow with the range.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "analysis/reports/name_table.h"
#include "profile/stalls.h"

namespace wick {

enum class StallEnd : uint8_t {
  kSeen,
  kOngoing,  // It still went on at the end of what was read.
  kUnseen    // It went on when it was last seen, and later profiles have no more of it.
};

// A row of a profile, or several rows joined.
struct StallPiece {
  uint32_t host = 0;
  int64_t pid = 0;
  int64_t tid = 0;
  StallKind kind = StallKind::kBlocked;
  TimeSpan span;                       // From the start of the whole stall.
  std::chrono::nanoseconds covered{};  // The part of `span` that the rows have.
  StallEnd end = StallEnd::kSeen;
  bool is_parked = false;          // In all of its rows.
  std::pair<bool, int64_t> claim;  // Of its best row to give the stack: whether it has one, and its value.
  size_t row = 0;

  [[nodiscard]] auto key() const {
    return std::tuple(host, pid, tid, kind, span.first.time_since_epoch().count());
  }
  [[nodiscard]] bool is_complete() const { return end == StallEnd::kSeen && covered >= span.length(); }
};

// Finds the pieces, and remembers how far each host was read.
class StallPieces {
 public:
  // Of the rows whose weight is above 0.
  std::vector<StallPiece> find(const Profile& profile, std::span<const int64_t> weights);

  // What all the profiles so far say of a stall's end.
  [[nodiscard]] StallEnd end_of(const StallPiece& stall) const;

  // Empty unless there are several.
  [[nodiscard]] std::string_view host_name(uint32_t host) const;

 private:
  uint32_t note_host(std::string_view name, const Profile& profile);

  NameTable hosts_;
  std::vector<TimeSpan> latest_;  // By host: its latest profile.
  bool has_host_label_ = false;
};

// `Facts` is what a report wants to remember of a row. It should be cheap to copy.
template <typename Facts>
class StallJoiner {
 public:
  struct Joined : StallPiece {
    Facts last;     // Of the last row, which alone can know the waker.
    Facts longest;  // Of the longest row that has a stack.
    size_t profile = 0;
  };

  // Calls describe(piece) for each piece, which may mark it as parked, and take(joined) for each stall that
  // it no longer keeps.
  void add(const Profile& profile, std::span<const int64_t> weights, auto describe, auto take) {
    ++profiles_;
    std::vector<StallPiece> pieces = pieces_.find(profile, weights);
    for (StallPiece& piece : pieces) join(piece, describe(piece));
    for (const StallPiece& piece : pieces) {
      const auto found = open_.find(piece.key());
      if (found == open_.end() || !found->second.is_complete()) continue;
      take(found->second);
      open_.erase(found);
    }
    if (open_.size() <= kMostOpen) return;
    // A filter, a crash or a merge took their other pieces.
    absl::erase_if(open_, [&](const auto& entry) {
      const bool is_stale = entry.second.profile + kStaleAfter < profiles_;
      if (is_stale) take(settled(entry.second));
      return is_stale;
    });
  }

  // Calls take(joined) for the rest.
  void visit_open(auto take) const {
    for (const auto& [key, stall] : open_) take(settled(stall));
  }

  [[nodiscard]] std::string_view host_name(uint32_t host) const { return pieces_.host_name(host); }

 private:
  static constexpr size_t kMostOpen = 50'000;
  static constexpr size_t kStaleAfter = 2;  // Profiles.

  void join(const StallPiece& piece, const Facts& facts) {
    const auto [found, is_new] = open_.try_emplace(piece.key(), Joined{piece, facts, facts});
    Joined& stall = found->second;
    stall.profile = profiles_;
    if (is_new) return;
    if (std::pair(piece.span.last, piece.claim) > std::pair(stall.span.last, stall.claim)) {
      stall.span.last = piece.span.last;
      stall.last = facts;
    }
    if (piece.claim > stall.claim) {
      stall.claim = piece.claim;
      stall.longest = facts;
    }
    if (piece.end == StallEnd::kSeen) stall.end = StallEnd::kSeen;
    stall.covered += std::min(piece.covered, stall.span.length() - stall.covered);
    stall.is_parked &= piece.is_parked;
  }

  [[nodiscard]] Joined settled(Joined stall) const {
    stall.end = pieces_.end_of(stall);
    return stall;
  }

  StallPieces pieces_;
  absl::flat_hash_map<decltype(StallPiece().key()), Joined> open_;
  size_t profiles_ = 0;
};

}  // namespace wick
