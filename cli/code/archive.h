// `wick archive`: a profile with its binaries, debug files and sources, as one zip file.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

struct ArchiveOptions {
  Input input;
  std::string output;
  std::vector<std::string> source_paths;
  bool no_sources = false;
  bool json = false;
};

Result<> run_archive(const ArchiveOptions& options);

}  // namespace wick
