// The stretches before and after a mark or a deploy, for `diff`.
//
// Each is ten minutes long, unless the input's range gives its end. The latest such point in that range
// counts.
#pragma once

#include "analysis/query/reader.h"

namespace wick {

struct TurningPoint {
  TimeRange before;
  TimeRange after;
};

// A mark with exactly this text, or else one that has it in its text.
Result<TurningPoint> find_mark(const Input& input, const std::string& text, WallTime now);

// The time in which both builds ran is in neither stretch.
Result<TurningPoint> find_deploy(Input input, const std::string& comm, WallTime now);

}  // namespace wick
