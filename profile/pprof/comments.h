// Metadata as pprof comments of the form `wick.KEY=VALUE`. Other comments and unknown keys are skipped.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

// Rises only when an older Wick would misread a file. New columns, labels and comments leave it as it is.
inline constexpr int kFormatVersion = 1;

std::vector<std::string> to_comments(const Metadata& metadata);

// Fails on a format version above `format_version`.
Result<Metadata> from_comments(std::span<const std::string_view> comments);

}  // namespace wick
