// The stacks of one profile as calls of named functions, for the views that draw who calls whom.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "analysis/reports/name_table.h"
#include "analysis/reports/noise.h"
#include "profile/profile.h"

namespace wick {

// An inlined call in the kernel is `kernel`. `interpreted` is a script, and whatever a JIT compiler made.
enum class CallKind : uint8_t { kNative, kInlined, kKernel, kProcess, kInterpreted };

std::string_view name_of(CallKind kind);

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

// Visits each distinct stack once, the root first and never empty, with the sum of its samples' weights.
// Samples that weigh 0 are left out. `root` is empty, or as for label_row_name(): a stack then starts with a
// `process` call of that name, where its sample has one.
void for_each_call_stack(const Profile& profile, SampleWeights weights, const std::string& root,
                         NameTable& names,
                         const std::function<void(std::span<const Call>, const Estimate&)>& visit);

}  // namespace wick
