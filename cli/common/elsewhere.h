// The profiles that lie outside a time range, to say what range there is.
#pragma once

#include <functional>
#include <optional>

#include "analysis/query/query.h"
#include "base/result.h"

namespace wick {

class Elsewhere {
 public:
  explicit Elsewhere(const TimeRange& range) : range_(range) {}

  void add(WallTime start, std::chrono::nanoseconds duration);
  void report(const std::function<void(const Error&)>& warn) const;

 private:
  struct Span {
    WallTime start;
    WallTime end;
  };

  TimeRange range_;
  std::optional<Span> before_;
  std::optional<Span> after_;
  bool has_timeless_ = false;
};

}  // namespace wick
