// A goroutine's pprof labels, as Go prints them in its text profiles and its dumps.
#pragma once

#include "profile/import/import_builder.h"

namespace wick {

// Adds those of {"key":"value", "other": "value"} to the next sample.
Result<> add_go_labels(std::string_view text, ImportBuilder& builder);

}  // namespace wick
