// The events of this CPU model, as libpfm4 knows them. It goes by the model alone, so it knows them in a
// virtual machine without a PMU too.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "daemon/events/catalog.h"

namespace wick {

// The error's code is ENOENT if libpfm4 has no event of that name.
Result<perf_event_attr> encode_with_libpfm(const std::string& name);

// The events of the CPU's cores: EVENT:UMASK for each unit mask, and EVENT where that is enough.
std::vector<CatalogEntry> libpfm_events();

}  // namespace wick
