#include "cli/push/retries.h"

#include <algorithm>
#include <cstdlib>

namespace wick {
namespace {

using namespace std::chrono_literals;

// Pyroscope holds each request for up to half a second, and a window can be hundreds.
constexpr size_t most_at_once = 16;
constexpr int most_strikes = 10;
// A store may limit one series or tenant for good, and then answers 429 to that profile alone.
constexpr int patience_with_limits = 5;
constexpr std::chrono::nanoseconds first_pause = 1s;
constexpr std::chrono::nanoseconds longest_pause = 1min;
constexpr std::chrono::seconds longest_asked_pause = 15min;

}  // namespace

Answered Retries::judge(const ProfileId& id, long status, std::chrono::seconds retry_after) {
  if (status / 100 == 2) {
    ++accepted_;
    failed_rounds_ = 0;
    at_once_ = std::min(at_once_ + 1, most_at_once);
  }
  if (status / 100 == 2 || status == 400 || status == 409 || status == 413 || status == 422) {
    suspects_.erase(id);
    return status / 100 == 2 ? Answered::accepted : status == 413 ? Answered::too_large : Answered::refused;
  }
  at_once_ = 1;
  asked_pause_ = std::max(asked_pause_, std::min(retry_after, longest_asked_pause));
  if (status != 500 && status != 429) return Answered::try_again;
  Suspect& suspect = suspects_[id];
  const bool were_others_accepted = std::exchange(suspect.accepted_then, accepted_) != accepted_;
  if (status == 429) {
    suspect.is_set_aside = --suspect.strikes <= -patience_with_limits;
    return Answered::try_again;
  }
  suspect.is_set_aside = true;
  if (were_others_accepted) suspect.strikes = std::max(suspect.strikes, 0) + 1;
  if (suspect.strikes < most_strikes) return Answered::try_again;
  suspects_.erase(id);
  return Answered::refused;
}

bool Retries::is_set_aside(const ProfileId& id) const {
  const auto suspect = suspects_.find(id);
  return suspect != suspects_.end() && suspect->second.is_set_aside &&
         suspect->second.accepted_then == accepted_;
}

std::chrono::nanoseconds Retries::take_pause() {
  const std::chrono::nanoseconds pause =
      std::min(first_pause * (1 << std::min(failed_rounds_++, 8)), longest_pause);
  // So that a fleet does not come back all at once.
  const std::chrono::nanoseconds jitter = pause / 2 * ::arc4random_uniform(1000) / 1000;
  return std::max<std::chrono::nanoseconds>(pause / 2, std::exchange(asked_pause_, {})) + jitter;
}

}  // namespace wick
