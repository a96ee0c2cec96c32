// An annotation as JSON. docs/annotate.md lists the fields.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analysis/code/annotation.h"

namespace wick {

void add_annotation(const Annotation& annotation, nlohmann::json& fields);

}  // namespace wick
