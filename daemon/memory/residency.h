// Asks the kernel whether pages of another process are resident, without touching them.
#pragma once

#include "daemon/memory/growth_ledger.h"

namespace wick {

// It waits while that process changes its mappings, however long that takes, and allocates nothing.
void check_residency(ProcessCheck& check);

}  // namespace wick
