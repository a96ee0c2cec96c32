// Which text belongs to the line numbers of each build.
//
// A source has no id, and a profile may hold several builds that were made of different versions of one path.
// So a file is taken for a build's unless times, the other builds or the function's place in it tell against
// that. Builds share a version, and their lines add up, only if they got the same file.
#pragma once

#include <memory>

#include "analysis/code/annotation.h"
#include "analysis/code/binary.h"

namespace wick {

// The code that one build made of a source file. Each function of a script is a build of its own.
struct SourceBuild {
  const CodeModule* module = nullptr;
  const Binary* binary = nullptr;  // If it is at hand.
  uint32_t script_line = 0;        // Where that function starts.
  Runners runners;
  std::map<uint32_t, SourceFrame> starts;  // The function's frames, by their `start_line`.

  std::shared_ptr<const SourceText> text;  // The result.
};

// Sets each build's `text`, and returns what is missing or doubtful.
std::vector<Error> choose_versions(const std::string& file, std::vector<SourceBuild*> builds,
                                   FileSearch& search);

}  // namespace wick
