// The source view of an annotation.
#pragma once

#include <span>

#include "analysis/code/annotation.h"
#include "analysis/code/binary.h"

namespace wick {

// Fills in `sources` and the copies' `texts` from the sites, whose frames must be cut to the function, and
// from the listings. `binaries` are by module. Returns the warnings.
std::vector<Error> add_source_lines(const CodeSamples& samples, std::span<const uint32_t> sites,
                                    const std::map<uint32_t, const Binary*>& binaries, FileSearch& search,
                                    Annotation& annotation);

}  // namespace wick
