// Decodes one copy of a function, puts the samples on its instructions, and analyses it.
#pragma once

#include <span>

#include "analysis/code/annotation.h"
#include "analysis/code/function_code.h"

namespace wick {

// Drops the frames outside the innermost call of `function`. False if there is none.
bool cut_to_function(std::vector<SourceFrame>& frames, const std::string& function);

struct ListingSource {
  Binary& binary;
  FunctionCode& code;
  const Disassembler& disassembler;
  const FunctionExtent& extent;
};

// `sites` must lie in the extent, and their frames be cut to the function. Leaves `cpu` to the caller.
Result<CodeListing> make_listing(const ListingSource& source, const CodeSamples& samples,
                                 std::span<const uint32_t> sites, bool is_inlined);

}  // namespace wick
