#include "cli/push/retries.h"

#include <algorithm>
#include <cstdlib>

namespace wick {
namespace {

using namespace std::chrono_literals;

// Pyroscope holds each request for up to half a second, and a window can be hundreds.
constexpr size_t kMostAtOnce = 16;
constexpr int kMostStrikes = 10;
constexpr std::chrono::nanoseconds kFirstPause = 1s;
constexpr std::chrono::nanoseconds kLongestPause = 1min;
constexpr std::chrono::seconds kLongestAskedPause = 15min;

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
    at_once_ = std::min(at_once_ + 1, kMostAtOnce);
  }
  if (status / 100 == 2 || status == 400 || status == 409 || status == 413 || status == 422) {
    suspects_.erase(id);
    return status / 100 == 2 ? Answered::kAccepted : status == 413 ? Answered::kTooLarge : Answered::kRefused;
  }
  at_once_ = 1;
  asked_pause_ = std::max(asked_pause_, std::min(retry_after, kLongestAskedPause));
  const bool follows_success = std::exchange(accepted_at_failure_, accepted_) != accepted_;
  if (by_otlp_ && !otlp_allows_retry(status)) {
    suspects_.erase(id);
    if (blames_setup(status)) return Answered::kStop;
    return follows_success ? Answered::kRefused : Answered::kStoreFailed;
  }
  if (status != 500 && status != 429) return Answered::kTryAgain;
  Suspect& suspect = suspects_.try_emplace(id, 0, accepted_).first->second;
  suspect.sweep = sweep_;
  const bool is_strike = std::exchange(suspect.accepted_then, accepted_) != accepted_ && status == 500;
  if (is_strike && ++suspect.strikes == kMostStrikes) {
    suspects_.erase(id);
    return Answered::kRefused;
  }
  return (follows_success || is_strike) && retry_after == 0s ? Answered::kSetAside : Answered::kTryAgain;
}

bool Retries::was_retried(const ProfileId& id) const {
  const auto suspect = suspects_.find(id);
  return suspect != suspects_.end() && suspect->second.sweep == sweep_;
}

std::chrono::nanoseconds Retries::take_pause() {
  const std::chrono::nanoseconds pause =
      std::min(kFirstPause * (1 << std::min(failed_rounds_++, 8)), kLongestPause);
  // So that a fleet does not come back all at once.
  const std::chrono::nanoseconds jitter = pause / 2 * ::arc4random_uniform(1000) / 1000;
  return std::max<std::chrono::nanoseconds>(pause / 2, std::exchange(asked_pause_, {})) + jitter;
}

}  // namespace wick
