// The stack of a stall, down to the line, and the frame in it that a reader should see first.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/reports/name_table.h"
#include "profile/profile.h"

namespace wick {

// Its text is in a NameTable.
struct StallFrame {
  std::string_view function;
  std::string_view file;  // Empty if it is not known.
  int64_t line = 0;
};

struct StallStack {
  std::vector<StallFrame> frames;  // The leaf first, with a frame for each inlined call.
  // The first that is not of the kernel, a standard library or an interpreter. Failing that, the first of
  // user space, or else the first.
  size_t own_frame = 0;
};

StallStack stall_stack(const Profile& profile, StackId stack, NameTable& names);

}  // namespace wick
