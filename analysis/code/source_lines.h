// The source view of an annotation.
#pragma once

#include <span>

#include "analysis/code/annotation.h"
#include "analysis/code/file_search.h"

namespace wick {

// Fills in `sources` and `texts` from the sites, whose frames must be cut to the function, and from the
// listings.
void add_source_lines(const CodeSamples& samples, std::span<const uint32_t> sites, FileSearch& search,
                      Annotation& annotation);

}  // namespace wick
