// Finds the files for one module, and has the sandboxed worker read them.
//
// Whoever ran a program chose its path and its bytes, and root may be the one who symbolizes the store.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/symbolize/place.h"
#include "symbolizer/locate/build_id_search.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

struct ModuleFrames {
  std::vector<std::vector<SourceFrame>> frames;  // For each place.
  std::vector<std::string> files;                // That they were read from.
  std::string why_not;                           // Why some may lack a name or a line.
  std::optional<Error> failure;                  // A download or a file that should have worked, and did not.
};

// A server is asked only if this machine lacks the debug information.
ModuleFrames look_up_module(BuildIdSearch& search, const std::string& path, const std::string& build_id,
                            std::span<const Place> places);

}  // namespace wick
