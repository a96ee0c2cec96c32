// The events that have the same name on every machine, and how often each kind of event happens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/events/event.h"

namespace wick {

// On a busy CPU, the usual period gives some hundreds of stacks a second, and the shortest some tens of
// thousands. The usual periods are primes, so that no loop stays in step with them.
struct Periods {
  uint64_t usual = 0;
  uint64_t shortest = 0;
};

// For raw codes and libpfm4's events, which may be as frequent as cycles or very rare.
inline constexpr Periods kUnknownRate{1'000'003, 10'000};

struct CatalogEntry {
  Event event;
  std::string_view kind;  // "hardware", "cache", "software" or "libpfm4".
  std::string description;
  std::string_view alias;
  uint64_t shortest_period = kUnknownRate.shortest;
};

// perf's hardware, cache and software events.
const std::vector<CatalogEntry>& generic_events();

// The generic event with this type and config, or null.
const CatalogEntry* find_generic_event(const perf_event_attr& attributes);

perf_event_attr event_attributes(uint32_t type, uint64_t config);

// For an event that is not generic: in lower case, with _ for all but letters and digits.
std::string column_for(std::string_view name);

}  // namespace wick
