// Which of the host's Node.js processes and JVMs lack a flag. It only reads, and attaches to none.
#pragma once

#include <vector>

#include "daemon/diagnosis/finding.h"

namespace wick {

// Of the processes that the caller may look into.
std::vector<Finding> survey_runtimes();

// One for each check, whose state says how many more there were.
std::vector<Finding> fold_findings(const std::vector<Finding>& findings);

}  // namespace wick
