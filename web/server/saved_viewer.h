// The viewer and its data as one page, which needs no server.
#pragma once

#include <string>
#include <vector>

#include "analysis/reports/report.h"

namespace wick {

struct SavedViewer {
  ReportHeader header;
  std::string page;
  std::vector<std::string> annotated;  // The functions whose code it has.
  bool is_private = false;             // Not everyone may read one of their sources.
};

Result<SavedViewer> save_viewer(const Input& all, size_t most_annotated,
                                const std::vector<std::string>& source_paths, const std::string& note = {});

}  // namespace wick
