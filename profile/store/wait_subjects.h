// Bounds the values of `file` and `peer` on the sums of a merged file. Temporary files and the ports of
// clients are new all the time, and rows that differ in them do not add up.
#pragma once

#include <cstddef>
#include <string_view>

#include "profile/profile.h"

namespace wick {

inline constexpr size_t kSubjectsPerProcess = 64;
inline constexpr std::string_view kOtherSubject = "[other]";

// A client's port becomes *. Each process then keeps the files and the peers that it waited for longest, so
// many of each, and the rest become kOtherSubject. Parked time only breaks ties. Stalls stay as they are.
// Returns whether anything changed.
bool limit_wait_subjects(Profile& profile);

}  // namespace wick
