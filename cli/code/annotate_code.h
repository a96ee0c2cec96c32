// The code view of an annotation: instructions under their source lines, with blocks, loops and estimates.
#pragma once

#include <string>

#include "cli/code/annotate_style.h"

namespace wick {

// The copy must have a listing.
std::string code_text(const FunctionCopy& copy, const AnnotationStyle& style);

}  // namespace wick
