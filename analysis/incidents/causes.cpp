#include "analysis/incidents/causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <ranges>

#include "base/units.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr size_t kMostEffects = 3;

// More CPU time in runs of this length is a stall of their thread.
constexpr auto kLongRun = 250ms;

// A program that used less of a CPU than this was idle, and one that uses more than that can crowd out
// others.
constexpr double kIdleRate = 0.001;
constexpr double kCrowdingRate = 0.25;

// Where a chain ends.
enum class Root : uint8_t { kDeadlock, kPause, kThrottled, kIo, kRunning, kSleep, kNoCpu, kOpen };

struct Cause {
  Root root = Root::kOpen;
  Program program;
  std::string_view function;
  bool operator==(const Cause&) const = default;
};

const Hop& last_known(const Chain& chain) {
  for (const Hop& hop : std::views::reverse(chain.hops)) {
    if (hop.state != HopState::kUnknown && hop.state != HopState::kRemote) return hop;
  }
  return chain.victim();
}

bool is_hung(const TracedSymptom& one) {
  const Hop& victim = one.chain.victim();
  return one.chain.cycle || (one.is_one_stall && victim.activity.kind == StallKind::kBlocked &&
                             victim.activity.end == StallEnd::kOngoing && victim.time >= kShortestHang);
}

Cause cause_of(const TracedSymptom& one) {
  const Hop& hop = one.chain.cause();
  const Program program{one.symptom.program.host, hop.context().comm};
  if (one.chain.cycle) return {Root::kDeadlock, program};
  if (hop.activity.pause != Pause::kNone) return {Root::kPause, program};
  if (hop.link == HopLink::kHadCpu || hop.state == HopState::kRunqueue) return {Root::kNoCpu, {program.host}};
  switch (hop.state) {
    case HopState::kThrottled:
      return {Root::kThrottled, program};
    case HopState::kIo:
      return {Root::kIo, program};
    case HopState::kRunning:
      return {Root::kRunning, program};
    case HopState::kSleeping:
    case HopState::kRemote:
      return {Root::kSleep, program, hop.activity.stack->own().function};
    default:
      const Hop& known = last_known(one.chain);
      return {Root::kOpen, {program.host, known.context().comm}, known.activity.stack->own().function};
  }
}

nanoseconds overlap(TimeSpan a, TimeSpan b) { return std::min(a.last, b.last) - std::max(a.first, b.first); }

bool is_cpu(const TracedSymptom* one) { return one->symptom.measure == Measure::kCpu; }

bool has_hop(const TracedSymptom* one, auto is_wanted) {
  return std::ranges::any_of(one->chain.hops, is_wanted);
}
bool has_lock(const TracedSymptom* one) { return has_hop(one, std::mem_fn(&Hop::waits_for_lock)); }
bool has_server(const TracedSymptom* one) {
  return has_hop(
      one, [](const Hop& hop) { return hop.context().peer_is_server || hop.state == HopState::kRemote; });
}

struct Incident {
  Cause cause;
  TimeSpan span;
  std::vector<const TracedSymptom*> own;      // Whose chains end at the cause. The heaviest first.
  std::vector<const TracedSymptom*> effects;  // That only came with it.

  [[nodiscard]] std::vector<const TracedSymptom*> all() const {
    std::vector<const TracedSymptom*> both = own;
    both.insert(both.end(), effects.begin(), effects.end());
    std::ranges::stable_sort(both, std::greater(), [](const auto* one) { return one->symptom.weight(); });
    return both;
  }

  // A function's time is also in its program's, so only the largest counts.
  [[nodiscard]] const TracedSymptom* cpu() const {
    const std::vector<const TracedSymptom*> both = all();
    const auto first = std::ranges::find_if(both, is_cpu);
    return first != both.end() ? *first : nullptr;
  }

  [[nodiscard]] nanoseconds sum(nanoseconds (Symptom::*part)() const) const {
    nanoseconds total{};
    for (const TracedSymptom* one : all()) total += is_cpu(one) ? 0ns : (one->symptom.*part)();
    return total;
  }

  [[nodiscard]] nanoseconds weight() const {
    return sum(&Symptom::weight) + (cpu() != nullptr ? cpu()->symptom.weight() : 0ns);
  }

  [[nodiscard]] bool involves(const Program& program) const {
    return cause.program == program || std::ranges::any_of(all(), [&](const auto* one) {
             return has_hop(one, [&](const Hop& hop) { return hop.context().comm == program.comm; });
           });
  }
};

// A function that syncs a file in a loop also computes, and its runs go on through short waits for the disk.
bool is_work_of_its_io(const Incident& running, const Incident& io) {
  const auto function_of = [](const TracedSymptom* one) {
    return one->chain.cause().activity.stack->own().function;
  };
  return io.cause.root == Root::kIo &&
         std::ranges::count(running.own, function_of(io.own[0]), function_of) != 0 &&
         (running.cpu() == nullptr || running.cpu()->symptom.excess() <= 2 * io.sum(&Symptom::excess));
}

// Whether `minor`, whose chains do not show it, most likely came from `major`.
bool follows_from(const Incident& minor, const Incident& major) {
  if (minor.cause.program.host != major.cause.program.host || major.cause.root == Root::kOpen ||
      2 * overlap(minor.span, major.span) < minor.span.length())
    return false;
  const TracedSymptom* const cpu = major.cpu();
  switch (minor.cause.root) {
    case Root::kNoCpu:
      return cpu != nullptr && cpu->symptom.excess() >= kCrowdingRate * cpu->symptom.span.length();
    case Root::kRunning:
      return minor.cause.program == major.cause.program &&
             (major.cause.root == Root::kThrottled || is_work_of_its_io(minor, major) ||
              (major.cause.root == Root::kPause && major.weight() >= minor.weight()));
    case Root::kOpen:
      if (std::ranges::any_of(minor.own, [](const auto* one) { return is_hung(*one); }))
        return major.cause.root == Root::kDeadlock;
      return !last_known(minor.own[0]->chain).waits_for_lock() || major.involves(minor.cause.program);
    default:
      return false;
  }
}

std::list<Incident> group(std::span<const TracedSymptom> symptoms) {
  std::list<Incident> incidents;
  for (const TracedSymptom& one : symptoms) {
    const TimeSpan span = one.symptom.span;
    const Cause cause = cause_of(one);
    auto known = std::ranges::find_if(incidents, [&](const Incident& other) {
      return other.cause == cause && overlap(other.span, span) >= 0ns;
    });
    if (known == incidents.end()) known = incidents.insert(known, {cause, span});
    known->span = {std::min(known->span.first, span.first), std::max(known->span.last, span.last)};
    known->own.push_back(&one);
  }
  for (const Root root : {Root::kRunning, Root::kNoCpu, Root::kOpen}) {
    incidents.sort([](const Incident& a, const Incident& b) { return a.weight() > b.weight(); });
    for (auto minor = incidents.begin(); minor != incidents.end();) {
      const auto major = std::ranges::find_if(incidents, [&](const Incident& other) {
        return minor->cause.root == root && &other != &*minor && follows_from(*minor, other);
      });
      if (major == incidents.end()) {
        ++minor;
        continue;
      }
      std::ranges::copy(minor->all(), std::back_inserter(major->effects));
      minor = incidents.erase(minor);
    }
  }
  return incidents;
}

FindingKind kind_of_running(const Incident& incident) {
  bool crowds_others = false;
  for (const TracedSymptom* one : incident.all()) {
    const Symptom& symptom = one->symptom;
    // A thread that is busy nearly all the time is overloaded, and not just held up.
    if (symptom.measure == Measure::kOverruns && symptom.longest &&
        symptom.longest->span.length() >= kLongRun &&
        (symptom.span.length() < kShortestHang || symptom.amount < 0.8 * symptom.span.length()))
      return FindingKind::kStall;
    crowds_others |= symptom.measure == Measure::kRunqueue && symptom.program != incident.cause.program;
  }
  if (incident.cpu() == nullptr)
    return std::ranges::any_of(incident.own, has_server) ? FindingKind::kUpstream : FindingKind::kStall;
  const bool was_idle = std::ranges::any_of(incident.own, [](const TracedSymptom* one) {
    const Symptom& symptom = one->symptom;
    return is_cpu(one) && symptom.function.empty() &&
           symptom.usual.value_or(0ns) <= kIdleRate * symptom.span.length();
  });
  return crowds_others && was_idle ? FindingKind::kNeighbour : FindingKind::kCpu;
}

FindingKind kind_of(const Incident& incident) {
  if (std::ranges::any_of(incident.own, [](const auto* one) { return is_hung(*one); }))
    return FindingKind::kHung;
  const Chain& first = incident.own[0]->chain;
  switch (incident.cause.root) {
    case Root::kPause:
      return FindingKind::kStall;
    case Root::kThrottled:
      return FindingKind::kThrottled;
    case Root::kIo:
      return FindingKind::kDisk;
    case Root::kNoCpu:
      return first.hops.size() > 1 && first.cause().context().comm == first.victim().context().comm
                 ? FindingKind::kCpu
                 : FindingKind::kNeighbour;
    default:
      if (first.cause().state != HopState::kRemote && std::ranges::any_of(incident.own, has_lock))
        return FindingKind::kLock;
      if (incident.cause.root == Root::kRunning) return kind_of_running(incident);
      return std::ranges::any_of(incident.all(), has_server) ? FindingKind::kUpstream : FindingKind::kStall;
  }
}

// The symptom that tells the story best.
const TracedSymptom& lead_of(const Incident& incident, FindingKind kind) {
  const TracedSymptom* const cpu = incident.cpu();
  if (cpu != nullptr && (kind == FindingKind::kCpu || kind == FindingKind::kNeighbour)) {
    const auto function = std::ranges::find_if(incident.own, [&](const TracedSymptom* one) {
      return is_cpu(one) && !one->symptom.function.empty() &&
             2 * one->symptom.excess() >= cpu->symptom.excess();
    });
    return function != incident.own.end() ? **function : *cpu;
  }
  return **std::ranges::max_element(incident.own, {}, [&](const TracedSymptom* one) {
    const bool shows_kind =
        kind == FindingKind::kHung ? is_hung(*one) : kind != FindingKind::kLock || has_lock(one);
    return std::tuple(shows_kind, one->is_one_stall, !one->chain.is_guess(), one->chain.hops.size());
  });
}

// A server that was idle, or is not on this host, has no code to blame. Then the call to it has.
const Hop& subject_of(const Chain& chain, FindingKind kind) {
  if (chain.cycle) return chain.hops[*chain.cycle];
  if (chain.cause().link == HopLink::kHadCpu) return chain.cause();
  const Hop& known = last_known(chain);
  if (kind != FindingKind::kUpstream || !known.is_idle()) return known;
  for (const Hop& hop : std::views::reverse(chain.hops)) {
    if (hop.context().peer_is_server) return hop;
  }
  return known;
}

std::string cause_text(const TracedSymptom& lead) {
  const Chain& chain = lead.chain;
  const auto told = [&](const Hop& hop) {
    return thread_text(hop) + " " + doing_text(hop, lead.is_one_stall);
  };
  if (chain.cycle) {
    std::string text;
    for (const Hop& hop : std::span(chain.hops).subspan(*chain.cycle))
      text += (text.empty() ? "Deadlock: " : ", held by ") + told(hop);
    return text + ", held by the first";
  }
  if (chain.cause().link == HopLink::kHadCpu && chain.cause().state == HopState::kUnknown)
    return chain.cause().context().comm + ", which was not recorded, had the CPU";
  const Hop& cause = last_known(chain);
  if (&cause == &chain.victim()) return {};
  if (cause.is_idle())
    return fmt::format("{} ({}) was idle, so it waited for a timer or for something that is not recorded",
                       cause.context().comm, cause.activity.pid);
  const auto before = std::span(chain.hops.data(), &cause);
  const auto lock = std::ranges::find_if(std::views::reverse(before), &Hop::waits_for_lock);
  if (lock == std::views::reverse(before).end() || &*lock == &chain.victim()) return told(cause);
  return told(cause) + ", while " + told(*lock);
}

std::string summary_of(const Incident& incident, const TracedSymptom& lead) {
  std::vector<const TracedSymptom*> told = incident.all();
  const auto is_in_chain = [&](const TracedSymptom* one) {
    const Hop& victim = one->chain.victim();
    return !is_cpu(one) && std::ranges::any_of(lead.chain.hops, [&](const Hop& hop) {
      return hop.context().comm == victim.context().comm && hop.state == victim.state &&
             hop.activity.stack->own().function == victim.activity.stack->own().function;
    });
  };
  std::erase_if(told, [&](const TracedSymptom* one) {
    return one == &lead || is_in_chain(one) || (is_cpu(one) && (is_cpu(&lead) || one != incident.cpu())) ||
           (lead.chain.cycle && one->chain.cycle);
  });
  std::string text = cause_text(lead);
  if (text.empty()) {
    text = lead.text();
  } else if (lead.chain.cycle != 0U) {
    text += (lead.chain.is_guess() ? ". That is probably why " : ". That is why ") + lead.text();
  }
  const size_t shown = std::min(told.size(), kMostEffects);
  for (size_t i = 0; i < shown; ++i) text += (i == 0 ? ". Meanwhile " : "; ") + told[i]->text();
  if (shown < told.size()) text += fmt::format("; and {} more", told.size() - shown);
  return text + ".";
}

Finding finding_of(const Incident& incident) {
  const FindingKind kind = kind_of(incident);
  const TracedSymptom& lead = lead_of(incident, kind);
  const Hop& subject = subject_of(lead.chain, kind);
  const nanoseconds waited = incident.sum(&Symptom::excess);
  Finding finding{.kind = kind,
                  .program = {lead.symptom.program.host, subject.context().comm},
                  .pid = subject.activity.pid,
                  .stack = subject.activity.stack,
                  .span = incident.span,
                  .summary = summary_of(incident, lead),
                  .time = is_cpu(&lead) ? lead.symptom.excess() : waited,
                  .weight = incident.weight(),
                  .is_urgent = incident.cause.root == Root::kDeadlock,
                  .is_guess = lead.chain.is_guess(),
                  .evidence = lead.evidence()};
  if (lead.is_one_stall) finding.chain = lead.chain;
  return finding;
}

}  // namespace

std::vector<Finding> find_causes(std::span<const TracedSymptom> symptoms) {
  std::vector<Finding> findings;
  for (const Incident& incident : group(symptoms)) findings.push_back(finding_of(incident));
  return findings;
}

}  // namespace wick
