// Which two things `wick diff` compares, from its command line.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "cli/common/options.h"
#include "cli/common/query_arguments.h"

namespace wick {

struct DiffInputs {
  Input base;
  Input now;
  bool base_is_the_stretch_before = false;  // Then its start is left open, until `now` has been read.
};

// `words` are two profiles, or else up to two ranges such as 03:00..03:10 and the profiles to cut them from.
Result<DiffInputs> parse_diff_inputs(const Daemons& daemons, std::vector<std::string> words,
                                     const QueryArguments& arguments, WallTime now);

}  // namespace wick
