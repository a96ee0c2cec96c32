// Makes one finding of all symptoms that have the same cause at the same time.
#pragma once

#include "analysis/incidents/traced_symptom.h"

namespace wick {

// The symptoms must have the heaviest first.
std::vector<Finding> find_causes(std::span<const TracedSymptom> symptoms);

}  // namespace wick
