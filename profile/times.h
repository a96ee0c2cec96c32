// The two kinds of time in a profile, and the one rule by which a value is spread over time.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace wick {

// Of profiles and episodes.
using WallTime = std::chrono::sys_time<std::chrono::nanoseconds>;

// Of samples. Another tool's file can have any number here, even one that is too large for a WallTime.
using UnixSecond = std::chrono::sys_seconds;
inline constexpr UnixSecond kNoTime{};

constexpr UnixSecond unix_second(int64_t number) { return UnixSecond(std::chrono::seconds(number)); }
constexpr UnixSecond second_of(WallTime time) { return std::chrono::floor<std::chrono::seconds>(time); }
constexpr int64_t number_of(UnixSecond second) { return second.time_since_epoch().count(); }

// From `first` up to, and not including, `last`.
struct SecondSpan {
  UnixSecond first;
  UnixSecond last;

  // The whole seconds that a stretch of time touches: at least one.
  static constexpr SecondSpan touched_by(WallTime start, std::chrono::nanoseconds length) {
    const UnixSecond end = second_of(start + length - std::chrono::nanoseconds(1));
    return {second_of(start), std::max(second_of(start), end) + std::chrono::seconds(1)};
  }

  [[nodiscard]] constexpr std::chrono::seconds length() const { return last - first; }

  // `other`, moved into this span and made at least a second long.
  [[nodiscard]] constexpr SecondSpan clamp(SecondSpan other) const {
    const UnixSecond start = std::clamp(other.first, first, last - std::chrono::seconds(1));
    return {start, std::clamp(other.last, start + std::chrono::seconds(1), last)};
  }

  // How much of a flow that is spread evenly over this span falls in `part`. The shares of adjacent parts add
  // up exactly. The span must not be empty.
  [[nodiscard]] constexpr int64_t share(int64_t value, SecondSpan part) const {
    const auto up_to = [&](UnixSecond time) {
      return __int128_t{value} * (std::clamp(time, first, last) - first).count() / length().count();
    };
    return static_cast<int64_t>(up_to(part.last) - up_to(part.first));
  }

  bool operator==(const SecondSpan&) const = default;
};

// The same for any two moments.
struct TimeSpan {
  WallTime first;
  WallTime last;

  [[nodiscard]] constexpr std::chrono::nanoseconds length() const { return last - first; }

  [[nodiscard]] constexpr int64_t share(int64_t value, TimeSpan part) const {
    const auto up_to = [&](WallTime time) {
      return __int128_t{value} * (std::clamp(time, first, last) - first).count() / length().count();
    };
    return static_cast<int64_t>(up_to(part.last) - up_to(part.first));
  }

  bool operator==(const TimeSpan&) const = default;
};

// The part of `span` within `bounds`, or all of it if there is none.
constexpr TimeSpan fit_into(TimeSpan bounds, TimeSpan span) {
  const TimeSpan part{std::max(span.first, bounds.first), std::min(span.last, bounds.last)};
  return part.first < part.last ? part : span;
}

// The part of it that a row's times can stand for.
constexpr TimeSpan whole_microseconds(TimeSpan span) {
  return {std::chrono::ceil<std::chrono::microseconds>(span.first),
          std::chrono::floor<std::chrono::microseconds>(span.last)};
}

// A CPU sample's time is known to one of these.
inline constexpr std::chrono::milliseconds kSampleSlot{10};

}  // namespace wick
