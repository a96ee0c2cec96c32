// Reading a debug file without its binary.
//
// The symbolizer goes from offsets in a binary to addresses, and a debug file has neither the code nor its
// offsets. So it gets a stand-in: a binary with the same build id, whose code is all zeros.
#pragma once

#include <optional>

#include "analysis/symbolize/debug_index.h"
#include "analysis/symbolize/place.h"
#include "base/fd.h"
#include "symbolizer/elf/segment.h"

namespace wick {

Result<Fd> make_stand_in(const IndexedFile& debug_file);

// Where `place` is in the stand-in. Nothing unless its mapping is clearly one of the file's segments.
std::optional<FileOffset> offset_in_stand_in(const IndexedFile& debug_file, const Place& place);

}  // namespace wick
