// The code view of an annotation: instructions under their source lines, with blocks, loops and estimates.
#pragma once

#include <string>

#include "cli/annotate_style.h"

namespace wick {

std::string code_text(const Annotation& annotation, const CodeListing& listing, const AnnotationStyle& style);

}  // namespace wick
