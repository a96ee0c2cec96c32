#include "cli/push/retries.h"

#include <algorithm>
#include <cstdlib>

namespace wick {
namespace {

using namespace std::chrono_literals;

// Pyroscope holds each request for up to half a second, and a window can be hundreds.
constexpr size_t most_at_once = 16;
constexpr int most_strikes = 10;
constexpr std::chrono::nanoseconds first_pause = 1s;
constexpr std::chrono::nanoseconds longest_pause = 1min;
constexpr std::chrono::seconds longest_asked_pause = 15min;

bool otlp_allows_retry(long status) {
  return status == 0 || status == 429 || (status >= 502 && status <= 504);
}

bool blames_setup(long status) {
  return status / 100 == 3 || status == 401 || status == 403 || status == 404 || status == 405 ||
         status == 407 || status == 415;
}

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
  const bool follows_success = std::exchange(accepted_at_failure_, accepted_) != accepted_;
  if (by_otlp_ && !otlp_allows_retry(status)) {
    suspects_.erase(id);
    if (blames_setup(status)) return Answered::stop;
    return follows_success ? Answered::refused : Answered::store_failed;
  }
  if (status != 500 && status != 429) return Answered::try_again;
  Suspect& suspect = suspects_.try_emplace(id, 0, accepted_).first->second;
  suspect.turn = turn_;
  const bool is_strike = std::exchange(suspect.accepted_then, accepted_) != accepted_ && status == 500;
  if (is_strike && ++suspect.strikes == most_strikes) {
    suspects_.erase(id);
    return Answered::refused;
  }
  return (follows_success || is_strike) && retry_after == 0s ? Answered::set_aside : Answered::try_again;
}

bool Retries::has_had_turn(const ProfileId& id) const {
  const auto suspect = suspects_.find(id);
  return suspect != suspects_.end() && suspect->second.turn == turn_;
}

std::chrono::nanoseconds Retries::take_pause() {
  const std::chrono::nanoseconds pause =
      std::min(first_pause * (1 << std::min(failed_rounds_++, 8)), longest_pause);
  // So that a fleet does not come back all at once.
  const std::chrono::nanoseconds jitter = pause / 2 * ::arc4random_uniform(1000) / 1000;
  return std::max<std::chrono::nanoseconds>(pause / 2, std::exchange(asked_pause_, {})) + jitter;
}

}  // namespace wick
