// From a wait to its cause: who ended it, what that thread did meanwhile, and so on.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analysis/incidents/activity.h"

namespace wick {

// A chain goes on only from the first two.
enum class HopState : uint8_t {
  kBlocked,
  kRunqueue,
  kRunning,
  kSleeping,
  kIo,
  kThrottled,
  kRemote,
  kUnknown
};

// What a hop has to do with the one before it.
enum class HopLink : uint8_t { kVictim, kWaker, kHolder, kHadCpu, kPeer, kSuspect };

struct Hop {
  Activity activity;  // The largest of what it did. A remote peer has only a name.
  HopState state = HopState::kUnknown;
  HopLink link = HopLink::kVictim;
  std::chrono::nanoseconds time{};  // In that state, while the hop before it waited.
  std::string guess;                // Why it is not certain, or else empty.
  size_t alike = 0;                 // Further threads that stood in the same queue, and are left out.

  [[nodiscard]] const StallContext& context() const { return *activity.context; }
  // It waited for work, or for a timer of its runtime.
  [[nodiscard]] bool is_idle() const;
  // A futex or a kernel lock, or a wait of another kind under a function that is named for a lock.
  [[nodiscard]] bool waits_for_lock() const;
};

// For a thread or a peer of which only the name is known.
Hop named_hop(const std::string& name, HopState state, HopLink link, std::chrono::nanoseconds time);

struct Chain {
  std::vector<Hop> hops;        // The victim first, and the cause last.
  std::optional<size_t> cycle;  // In a deadlock, the hop that the last one waits for.

  [[nodiscard]] const Hop& victim() const { return hops.front(); }
  [[nodiscard]] const Hop& cause() const { return hops.back(); }
  [[nodiscard]] bool is_guess() const;
};

// Of what `victim` did within `span`.
Chain follow(const Activities& activities, const Activity& victim, TimeSpan span);
// Of a whole stall. The activities may know more of it than the caller, such as its end.
Chain follow(const Activities& activities, const Activity& stall);

// "save db.c:41". A function without a name is followed by its nearest caller that has one.
std::string place_text(const StallStack& whole);
// "postgres (901)", or "java/worker-1 (900/912)".
std::string thread_text(const Hop& hop);
// "waited 2.1s for a lock in save db.c:41". Without `has_time`, that is left out.
std::string doing_text(const Hop& hop, bool has_time = true);

nlohmann::json chain_json(const Chain& chain);

}  // namespace wick
