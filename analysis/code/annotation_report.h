// The annotation of a function in what a query selects, and its JSON. docs/reference/annotate.md lists the
// fields.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analysis/code/annotation.h"
#include "analysis/reports/report.h"

namespace wick {

Result<Report<Annotation>> read_annotation(const Input& input, const std::string& function,
                                           const std::vector<std::string>& source_paths,
                                           const AnnotationOptions& options);

void add_annotation(const Annotation& annotation, nlohmann::json& fields);

}  // namespace wick
