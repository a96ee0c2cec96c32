// The stacks of one profile as calls of named functions, for the views that draw who calls whom.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "analysis/reports/name_table.h"
#include "profile/noise.h"
#include "profile/profile.h"
#include "runtimes/call_kind.h"

namespace wick {

class SummedRows;

struct Call {
  uint32_t name = 0;  // In the name table.
  CallKind kind = CallKind::kNative;
};

// The outermost first.
std::vector<Call> calls_at(const Profile& profile, const Location& location, NameTable& names);

struct SampleWeights {
  std::span<const int64_t> amounts;
  std::span<const double> variances;  // May be empty.
};

using VisitCalls = std::function<void(std::span<const Call>, const Estimate&)>;

// Visits each distinct stack once, the root first and never empty, with the sum of its samples' weights.
// Samples that weigh 0 are left out. `root` is empty, or as for label_row_name(): a stack then starts with a
// `process` call of that name, where its sample has one.
void for_each_call_stack(const Profile& profile, SampleWeights weights, const std::string& root,
                         NameTable& names, const VisitCalls& visit);

// The same for a section of a summary, where a stack may come several times.
void for_each_call_stack(SummedRows& section, const std::string& metric, const std::string& root,
                         NameTable& names, const VisitCalls& visit);

}  // namespace wick
