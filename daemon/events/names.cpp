// Finds events by the names that a user gives.
#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/spelling.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/events/catalog.h"
#include "daemon/events/event.h"
#include "daemon/events/libpfm.h"

namespace wick {
namespace {

constexpr size_t kLongestName = 256;
constexpr uint64_t kLongestPeriod = 1'000'000'000'000;

// The one form of all the spellings of a name.
std::string fold(std::string_view name) {
  std::string folded = absl::AsciiStrToLower(std::string(name));
  std::ranges::replace(folded, '-', '_');
  return folded;
}

std::optional<uint64_t> parse_number(std::string_view text, int base) {
  uint64_t value = 0;
  return consume_number(text, value, base) && text.empty() ? std::optional(value) : std::nullopt;
}

// Where the period starts in NAME:PERIOD, or npos.
size_t find_period(std::string_view text) {
  const size_t colon = text.find_last_not_of("0123456789");
  const bool found = colon != std::string_view::npos && text[colon] == ':' && colon + 1 < text.size();
  return found ? colon + 1 : std::string_view::npos;
}

std::optional<Event> find_generic_or_raw(std::string_view folded) {
  for (const CatalogEntry& entry : generic_events()) {
    if (folded == fold(entry.event.name) || (!entry.alias.empty() && folded == fold(entry.alias)))
      return entry.event;
  }
  if (!folded.starts_with('r')) return std::nullopt;
  const std::optional<uint64_t> code = parse_number(folded.substr(folded.starts_with("r0x") ? 3 : 1), 16);
  if (!code) return std::nullopt;
  return Event{std::string(folded), column_for(folded), event_attributes(PERF_TYPE_RAW, *code),
               kUnknownRate.usual, true};
}

// `mode` is 'u' or 'k'.
Event only_in_mode(Event event, char mode) {
  event.name += {':', mode};
  event.column += {'_', mode};
  event.attributes.exclude_user = mode != 'u';
  event.attributes.exclude_kernel = mode != 'k';
  event.attributes.exclude_hv = 1;
  return event;
}

Failure unknown_event(std::string_view name) {
  if (!std::ranges::all_of(name, [](char c) { return absl::ascii_isascii(c); }))
    return fail("the event " + quote(name) + " has characters outside ASCII", "type it again in ASCII");
  const std::string typed = fold(name.substr(0, kLongestName));
  std::string nearest;
  size_t least = typed.size() / 2 + 1;  // What is further away is no slip.
  const auto consider = [&](std::string_view spelling, const std::string& suggestion) {
    const std::string folded = fold(spelling);
    const bool is_part = typed.size() > 3 && folded.find(typed) != std::string::npos;
    const size_t distance = std::min(edit_distance(typed, folded), is_part ? 2 : SIZE_MAX);
    if (distance >= least) return;
    least = distance;
    nearest = suggestion;
  };
  for (const CatalogEntry& entry : generic_events()) {
    consider(entry.event.name, entry.event.name);
    if (!entry.alias.empty()) consider(entry.alias, entry.event.name);
  }
  for (const CatalogEntry& entry : libpfm_events()) consider(entry.event.name, entry.event.name);
  const std::string guess = nearest.empty() ? "" : fmt::format("did you mean \"{}\"? ", nearest);
  return fail("unknown event " + quote(name), guess + "`wick events` lists what this machine offers");
}

Result<Event> find_in_libpfm(std::string name) {
  const std::string typed = name;
  Result<perf_event_attr> attributes = encode_with_libpfm(name);
  if (!attributes && name.find('-') != std::string::npos) {
    std::ranges::replace(name, '-', '_');
    if (const Result<perf_event_attr> respelled = encode_with_libpfm(name)) attributes = respelled;
  }
  if (!attributes && attributes.error().code == ENOENT) return unknown_event(typed);
  WICK_CHECK(attributes);

  // libpfm4 has further names for the generic events, such as PERF_COUNT_HW_CPU_CYCLES.
  if (const CatalogEntry* const generic = find_generic_event(*attributes)) {
    if (attributes->exclude_user == attributes->exclude_kernel) return generic->event;
    return only_in_mode(generic->event, attributes->exclude_kernel != 0 ? 'u' : 'k');
  }
  return Event{name, column_for(name), *attributes, kUnknownRate.usual};
}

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

Result<Event> find_counter(std::string_view name) {
  if (name.empty()) return fail("the name of an event is empty", "give one that `wick events` lists");
  if (const size_t period = find_period(name); period != std::string_view::npos) {
    return fail(quote(name) + " has a period, which only a sampling event takes, and only once",
                "to count it, write " + quote(name.substr(0, period - 1)));
  }
  // libpfm4 would ignore everything after a comma.
  if (name.find(',') != std::string_view::npos)
    return fail(quote(name) + " is more than one event", "give each event on its own");
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-.:=").find(c) != std::string_view::npos;
  };
  if (name.size() > kLongestName || !std::ranges::all_of(name, is_allowed)) return unknown_event(name);

  const std::string folded = fold(name);
  const bool has_mode = folded.ends_with(":u") || folded.ends_with(":k");
  if (std::optional<Event> event = find_generic_or_raw(folded.substr(0, name.size() - (has_mode ? 2 : 0))))
    return has_mode ? only_in_mode(std::move(*event), folded.back()) : *event;

  Result<Event> event = find_in_libpfm(std::string(name));
  const size_t colon = name.find(':');
  if (!event && colon != std::string_view::npos && find_generic_or_raw(folded.substr(0, colon))) {
    return fail(fmt::format("{} cannot follow {}", quote(name.substr(colon)), quote(name.substr(0, colon))),
                "write :u or :k for one mode, and a sampling event's period last, in digits alone");
  }
  return event;
}

Result<Event> find_sampling_event(std::string_view name_and_period) {
  const size_t start = find_period(name_and_period);
  if (start == std::string_view::npos) return find_counter(name_and_period);

  Event event = WICK_TRY(find_counter(name_and_period.substr(0, start - 1)));
  const CatalogEntry* const generic = find_generic_event(event.attributes);
  const uint64_t shortest = generic != nullptr ? generic->shortest_period : kUnknownRate.shortest;
  const uint64_t period = parse_number(name_and_period.substr(start), 10).value_or(UINT64_MAX);
  if (period < shortest || period > kLongestPeriod) {
    const bool floods = period != 0 && period < shortest;
    return fail(fmt::format("the period in {} {}", quote(name_and_period),
                            floods ? "could flood the machine with interrupts" : "is out of range"),
                fmt::format("choose one from {} to {}, or leave it out for {}", shortest, kLongestPeriod,
                            event.period));
  }
  event.period = period;
  return event;
}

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
