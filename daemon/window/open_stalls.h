// The stalls that had not ended at the latest snapshot, less those that have ended since. Runs on the
// window's thread.
//
// They have tables of their own, so that no snapshot leaves a trace in what is stored.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "daemon/stacks/drain.h"
#include "daemon/window/rows.h"
#include "profile/pprof/open_waits.h"

namespace wick {

class OpenStalls {
 public:
  // The stacks of running stalls, as ids in the window's profile.
  using StacksFor = std::function<std::vector<std::optional<StackId>>(std::span<const Count>)>;

  // `settings` must outlive it.
  OpenStalls(SymbolCache& symbols, const WindowSettings& settings) : symbols_(symbols), settings_(settings) {}

  // Call it once `window` has the drain's counts. Those with WICK_ONGOING stay open from their end on.
  void follow(const Drain& drain, const Profile& window, const StacksFor& stacks_for);

  void clear();

  // For a jump of the wall clock.
  void shift(std::chrono::nanoseconds jump);

  [[nodiscard]] const OpenRows& waits() const { return open_; }
  [[nodiscard]] size_t memory_bytes() const;

 private:
  struct Identity {
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint16_t kind = 0;
    uint64_t began = 0;  // 0 for a crowd.
    uint64_t place = 0;
  };
  class Counted;

  void drop_ended(const Counted& counted);
  void renew_tables();
  void add_all(std::span<const Count> counts, bool are_counted, const Profile& window,
               const StacksFor& stacks_for);
  void add(Count count, bool is_counted, std::optional<StackId> stack);

  SymbolCache& symbols_;
  const WindowSettings& settings_;
  std::shared_ptr<ProfileBuilder> builder_;
  std::unique_ptr<Rows> rows_;
  std::optional<size_t> first_bytes_;  // What the tables took after their first use.
  OpenRows open_;
  std::vector<Identity> identities_;  // One for each wait.
};

}  // namespace wick
