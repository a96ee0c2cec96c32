// An annotation for a terminal: what is hot and what to do about it, then the source, then the code.
#pragma once

#include <string>

#include "analysis/code/annotation.h"
#include "cli/code/annotate_style.h"
#include "cli/common/header_text.h"

namespace wick {

std::string annotation_text(const Annotation& annotation, const ReportHeader& header, AnnotationStyle style);

}  // namespace wick
