// Decides what an answer means for a profile, when to try again, and how many requests may be under way.
//
// Nothing is given up for a fault that is not its own. A status of 500 or 429 may be about the store or about
// one profile, so a profile that gets it is set aside, and is tried again with its like after all others.
// Only many 500s while others are accepted refuse it for good.
//
// OTLP allows a retry only without an answer, or after 429 and 502 to 504. An answer that blames the URL or
// the credentials would hold for every profile, so it stops the pusher, and any other gives the one profile
// up.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>

#include "cli/push/protocols.h"

namespace wick {

enum class Answered : uint8_t {
  kAccepted,
  kTooLarge,
  kRefused,
  kStoreFailed,  // Refused, and the next profile has to wait.
  kSetAside,
  kTryAgain,
  kStop
};

class Retries {
 public:
  explicit Retries(bool by_otlp) : by_otlp_(by_otlp) {}

  // `status` is 0 if there was no answer.
  Answered judge(const ProfileId& id, long status, std::chrono::seconds retry_after);

  [[nodiscard]] bool is_set_aside(const ProfileId& id) const { return suspects_.contains(id); }

  // Whether one that is set aside has been tried since begin_sweep().
  [[nodiscard]] bool was_retried(const ProfileId& id) const;
  void begin_sweep() { ++sweep_; }

  // One after a failure, and one more for each success.
  [[nodiscard]] size_t at_once() const { return at_once_; }

  // How long to wait after a round that ended in failures. It doubles until something is accepted.
  std::chrono::nanoseconds take_pause();
  [[nodiscard]] int failed_rounds() const { return failed_rounds_; }

 private:
  struct Suspect {
    int strikes = 0;
    uint64_t accepted_then = UINT64_MAX;
    uint64_t sweep = 0;
  };

  bool by_otlp_;
  uint64_t accepted_ = 0;
  uint64_t accepted_at_failure_ = 0;
  uint64_t sweep_ = 0;
  size_t at_once_ = 1;
  int failed_rounds_ = 0;
  std::chrono::seconds asked_pause_{};
  std::map<ProfileId, Suspect> suspects_;
};

}  // namespace wick
