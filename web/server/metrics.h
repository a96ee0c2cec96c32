// /metrics: the daemons' and the pushers' own figures, in Prometheus's text format. docs/reference/fleet.md
// lists them.
#pragma once

#include <string>

#include "control/daemon_link.h"

namespace wick {

// A daemon that does not answer has only `wick_up 0`. Remote ones have the label `host`.
std::string metrics_text(const Daemons& daemons, const std::string& push_state);

}  // namespace wick
