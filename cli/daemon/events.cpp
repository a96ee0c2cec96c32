// `wick events`: the counters and sampling events that this machine offers. Needs no daemon.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/common/hosts.h"
#include "cli/common/output.h"
#include "daemon/events/libpfm.h"
#include "daemon/events/open.h"

namespace wick {
namespace {

struct EventsArguments : DaemonArguments {
  bool all = false;
};

struct Offer {
  bool has_pmu = false;
  bool checked = true;  // False if this user may open no event, so that the list is a guess.
  std::vector<CatalogEntry> events;
  std::vector<std::string> notes;
};

// Returns how many of the candidates this machine lacks.
size_t add_offered(Offer& offer, const std::vector<CatalogEntry>& candidates) {
  size_t missing = 0;
  for (const CatalogEntry& entry : candidates) {
    const Result<Fd> opened = open_on_this_thread(entry.event);
    const bool is_forbidden = !opened && opened.error().code == EACCES;
    if (is_forbidden) offer.checked = false;
    if (opened || (is_forbidden && (offer.has_pmu || entry.kind == "software"))) {
      offer.events.push_back(entry);
    } else {
      ++missing;
    }
  }
  return missing;
}

Offer find_offer(bool all) {
  Offer offer{.has_pmu = has_pmu()};
  const size_t missing = add_offered(offer, generic_events());
  if (!offer.has_pmu) {
    offer.notes.push_back(fmt::format("No hardware or cache events: {}.", kNoPmu));
    offer.notes.emplace_back("They need bare metal, or a hypervisor that exposes the CPU's counters.");
  } else if (missing != 0) {
    offer.notes.push_back(fmt::format("This machine does not have {} of perf's generic events.", missing));
  }

  if (all) {
    const std::vector<CatalogEntry> known = libpfm_events();
    if (known.empty()) {
      offer.notes.emplace_back("libpfm4 does not know this CPU model, or is not installed.");
    } else if (const size_t refused = add_offered(offer, known); refused != 0) {
      offer.notes.push_back(fmt::format("{} of libpfm4's {} events for this CPU model cannot be opened here.",
                                        refused, known.size()));
    }
  } else if (offer.has_pmu) {
    offer.notes.emplace_back("--all adds the events of this CPU model. Raw codes such as r01c2 work too.");
  }

  if (!offer.checked) {
    offer.notes.emplace_back(
        "Not checked, since perf_event_open is forbidden here: run as root, and allow it in any seccomp "
        "profile.");
  } else if (::geteuid() != 0) {
    offer.notes.emplace_back("Checked without root, on this process alone. Recording needs root.");
  }
  return offer;
}

nlohmann::json as_json(const Offer& offer) {
  nlohmann::json events = nlohmann::json::array();
  for (const CatalogEntry& entry : offer.events) {
    events.push_back({{"name", entry.event.name},
                      {"kind", entry.kind},
                      {"column", entry.event.column},
                      {"period", entry.event.period},
                      {"min_period", entry.shortest_period},
                      {"description", entry.description}});
    if (!entry.alias.empty()) events.back()["alias"] = entry.alias;
  }
  return {{"pmu", offer.has_pmu}, {"checked", offer.checked}, {"events", events}, {"notes", offer.notes}};
}

std::string as_text(const Offer& offer) {
  // A few of libpfm4's names are far longer than the rest, and may stick out.
  constexpr size_t kWidest = 44;
  size_t width = std::string_view("COLUMN").size();
  for (const CatalogEntry& entry : offer.events)
    width = std::min(std::max(width, entry.event.name.size()), kWidest);
  const auto row = [width](std::string_view name, std::string_view kind, std::string_view column,
                           std::string_view period, std::string_view description) {
    return fmt::format("{:<{}}  {:<8}  {:<{}}  {:>8}  {}\n", name, width, kind, column, width, period,
                       description);
  };

  std::string text = row("# NAME", "KIND", "COLUMN", "PERIOD", "DESCRIPTION");
  for (const CatalogEntry& entry : offer.events) {
    const std::string alias = entry.alias.empty() ? "" : fmt::format(" (or {})", entry.alias);
    text += row(entry.event.name, entry.kind, entry.event.column, std::to_string(entry.event.period),
                printable(entry.description) + alias);
  }
  for (const std::string& note : offer.notes) text += fmt::format("# {}\n", note);
  return text;
}

Result<int> run_events(const EventsArguments& given) {
  if (const DaemonAddress& address = given.daemon.address(); address.is_remote())
    return run_remotely(address, {"events", given.all ? "--all" : "", given.json ? "--json" : ""});
  const Offer offer = find_offer(given.all);
  WICK_CHECK(given.json ? print_json(as_json(offer)) : print(as_text(offer)));
  return 0;
}

}  // namespace

Command events_command() {
  const auto given = std::make_shared<EventsArguments>();
  return {.name = "events",
          .description = "List the counters and events that this machine offers",
          .options = {{"--all", &given->all, "", "Add libpfm4's events for this CPU model"},
                      json_option(given->json)},
          .prepare = parse_then(given, run_events),
          .hosts = Hosts::kEach,
          .examples = {{"What `wick record --counters` can count here", "sudo wick events"}}};
}

}  // namespace wick
