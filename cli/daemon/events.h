// `wick events`: the counters and sampling events that this machine offers. Needs no daemon.
#pragma once

#include "base/result.h"

namespace wick {

struct EventsOptions {
  bool all = false;  // libpfm4's events for this CPU model too.
  bool json = false;
};

Result<> run_events(const EventsOptions& options);

}  // namespace wick
