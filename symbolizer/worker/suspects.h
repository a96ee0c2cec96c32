// The files that have brought a worker down, and what is still tried with them.
//
// No verdict is for good: the file may have been innocent, and memory that was short may be free again.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>

#include "base/result.h"

namespace wick {

class Suspects {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // After one strike a file gets symbol tables only, and after this many nothing.
  static constexpr int kMaxStrikes = 2;

  struct Record {
    int strikes = 0;
    Error last;
    Time until;
    size_t room = 0;  // If memory was short: how much there was.
    int trials = 0;   // How often it went from no strike to one.
    Time outgrown_until;
  };

  // Its strikes lapse when their time is up, which is longer after each trial, or when there is clearly more
  // `room` than it failed in.
  Record look_up(uint64_t id, Time now, size_t room);

  void strike(uint64_t id, const Error& error, Time now, size_t room);

  // The file was too large for the worker to keep. The second time in a minute is a strike.
  void outgrew(uint64_t id, Time now, size_t room);

  void forget(uint64_t id) { records_.erase(id); }

  // How many files have strikes.
  [[nodiscard]] size_t size() const;

 private:
  Record& record_of(uint64_t id);

  std::map<uint64_t, Record> records_;
};

}  // namespace wick
