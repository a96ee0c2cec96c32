#include "daemon/events/event_list.h"

#include <fmt/core.h>

#include "base/text.h"
#include "daemon/events/event.h"

namespace wick {
namespace {

Result<> add(std::vector<std::string>& names, const std::string& name,
             Result<Event> (*find)(std::string_view), size_t limit) {
  const Event event = WICK_TRY(find(name));
  for (const std::string& earlier : names) {
    if (WICK_TRY(find(earlier)).column == event.column)
      return fail(fmt::format("{} is the same event as {}", quote(name), quote(earlier)),
                  "remove one of them");
  }
  if (names.size() >= limit)
    return fail(quote(name) + " is one too many", fmt::format("name at most {}", limit));
  names.push_back(name);
  return {};
}

}  // namespace

Result<> add_counter(std::vector<std::string>& counters, const std::string& name) {
  if (name == "auto" || name == "none") {
    return fail(quote(name) + " cannot be part of a list", "give it alone, or name each counter");
  }
  return add(counters, name, find_counter, kMaxCounters);
}

Result<> add_sampling_event(std::vector<std::string>& events, const std::string& name) {
  return add(events, name, find_sampling_event, kMaxSamplingEvents);
}

}  // namespace wick
