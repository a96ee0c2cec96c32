// The findings, chains and events that a saved viewer carries, for web/ui/offline/incidents.ts.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analysis/query/reader.h"

namespace wick {

// Whoever gets the file must not see what its filters leave out, so no chain goes beyond them.
Result<nlohmann::json> saved_incidents(Input input);

}  // namespace wick
