// Changes the names in a pprof file, and nothing else.
//
// A Profile holds only what Wick itself uses, so this works on the file's own fields: samples, comments and
// fields that Wick does not know are copied byte for byte, and so is the gzip header.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "analysis/symbolize/place.h"
#include "base/result.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

// How much is known about an address. A made-up name, such as "libfoo.so+0x1230", is nothing.
enum class NameDetail : uint8_t { kNothing, kFunction, kLine };

NameDetail name_detail_of(std::span<const SourceFrame> frames);

struct FileLocation {
  std::string_view path;
  std::string_view build_id;
  Place place;
  NameDetail known = NameDetail::kNothing;
  size_t frames = 0;
};

// Returns the frames that the location is to have, or none to leave it. They must outlive the edit.
using EditLocation = std::function<std::span<const SourceFrame>(const FileLocation&)>;

// `file` must be one that decode_pprof() accepts. Returns nothing if no location was changed.
Result<std::optional<std::string>> edit_pprof(std::string_view file, const EditLocation& edit);

}  // namespace wick
