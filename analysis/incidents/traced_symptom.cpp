#include "analysis/incidents/traced_symptom.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using Found = std::vector<const Activity*>;

bool has_stalls(const Symptom& symptom) {
  return symptom.longest && symptom.measure != Measure::kRunqueue && symptom.measure != Measure::kThrottled;
}

bool counts_for(const Symptom& symptom, const Activity& one) {
  if (!one.is_on(symptom.program.host) || one.context->comm != symptom.program.comm) return false;
  if (!symptom.function.empty() && one.stack->own().function != symptom.function) return false;
  switch (symptom.measure) {
    case Measure::kCpu:
      return one.is_cpu();
    case Measure::kRunqueue:
    case Measure::kThrottled:
      return one.kind == StallKind::kRunqueue &&
             (one.context->wait == "throttled") == (symptom.measure == Measure::kThrottled);
    default:
      return one.kind == StallKind::kBlocked && !one.is_stall && !one.is_parked;
  }
}

// Leaves those that waited behind the program that others waited behind the most.
void keep_worst_rival(Found& waits, TimeSpan span) {
  std::map<std::string_view, nanoseconds> rivals;
  for (const Activity* wait : waits) rivals[wait->context->preempted_by] += wait->time_in(span);
  rivals.erase("");
  if (rivals.empty()) return;
  const std::string_view worst =
      std::ranges::max_element(rivals, {}, [](const auto& one) { return one.second; })->first;
  std::erase_if(waits, [&](const Activity* wait) { return wait->context->preempted_by != worst; });
}

// The stack with the most unusual time. Its own frame is moved up to the first that has half of all such time
// under it, so that a new command is named, and not one of the many helpers that it calls.
Activity where_it_grew(const Found& samples, const Symptom& symptom, TimeSpan span) {
  const auto unusual = [&](const Activity* sample) {
    const auto usual = symptom.usual_shares.find(std::string(sample->stack->own().function));
    return static_cast<double>(sample->time_in(span).count()) *
           (usual != symptom.usual_shares.end() ? 1 - usual->second : 1);
  };
  double all = 0;
  absl::flat_hash_map<const StallStack*, double> stacks;
  for (const Activity* sample : samples) {
    all += unusual(sample);
    stacks[sample->stack.get()] += unusual(sample);
  }
  absl::flat_hash_map<std::string_view, double> under;
  absl::flat_hash_map<std::string_view, double> functions;
  absl::flat_hash_map<std::pair<std::string_view, int64_t>, double> lines;
  for (const auto& [stack, time] : stacks) {
    functions[stack->own().function] += time;
    lines[{stack->own().function, stack->own().line}] += time;
    absl::flat_hash_set<std::string_view> seen;
    for (const StallFrame& frame : stack->frames)
      under[frame.function] += seen.insert(frame.function).second ? time : 0;
  }
  Activity best = **std::ranges::max_element(samples, {}, [&](const Activity* one) {
    const StallFrame own = one->stack->own();
    return std::tuple(functions[own.function], lines[{own.function, own.line}], stacks[one->stack.get()]);
  });
  StallStack stack = *best.stack;
  for (size_t i = stack.own_frame; i < stack.frames.size(); ++i) {
    if (2 * under[stack.frames[i].function] < all) continue;
    stack.own_frame = i;
    break;
  }
  best.stack = std::make_shared<StallStack>(std::move(stack));
  return best;
}

std::string usual_text(const Symptom& symptom) {
  if (!symptom.usual) return "with no past to compare";
  if (symptom.past.length() == 0ns) return "it did not run before";
  return *symptom.usual < 1ms ? "usually none" : "usually " + format_duration(*symptom.usual);
}

}  // namespace

TimeSpan evidence_span(const Symptom& symptom) {
  if (has_stalls(symptom))
    return evidence_span(symptom.longest->span,
                         !symptom.longest->is_ongoing && !symptom.longest->has_timed_out);
  const auto half = Activities::kLongestSpan / 2;
  const WallTime middle = symptom.peak.first + symptom.peak.length() / 2;
  return {std::max(symptom.span.first, middle - half), std::min(symptom.span.last, middle + half)};
}

TracedSymptom trace(const Activities& activities, Symptom symptom) {
  const TimeSpan span = evidence_span(symptom);
  if (has_stalls(symptom)) {
    for (const Activity* known : activities.of_thread(symptom.program.host, symptom.longest->tid, span)) {
      if (known->is_stall && known->kind != StallKind::kRunqueue &&
          known->span.first == symptom.longest->span.first)
        return {std::move(symptom), follow(activities, *known), true};
    }
  }
  Found found = activities.all(span, std::bind_front(counts_for, std::cref(symptom)));
  if (symptom.measure == Measure::kRunqueue) keep_worst_rival(found, span);
  Chain chain;
  if (found.empty()) {
    chain.hops.push_back(named_hop(symptom.program.comm, HopState::kUnknown, HopLink::kVictim, {}));
  } else {
    chain = follow(activities,
                   symptom.measure == Measure::kCpu ? where_it_grew(found, symptom, span)
                                                    : *heaviest(found, span).largest,
                   span);
  }
  return {std::move(symptom), std::move(chain)};
}

std::string TracedSymptom::text() const {
  Hop victim = chain.victim();
  const std::string& name = symptom.program.comm;
  const std::string amount = format_duration(symptom.amount);
  if (is_one_stall) {
    const bool has_more = symptom.amount > victim.time + victim.time / 10;
    return fmt::format("{} {} ({}{})", name, doing_text(victim),
                       has_more ? amount + " in all such stalls, " : "", usual_text(symptom));
  }
  if (symptom.measure == Measure::kCpu) {
    std::string place = place_text(*victim.activity.stack);
    // A JVM knows no line where it knows no inlined method.
    if (const StallFrame own = victim.activity.stack->shown().own(); !own.file.empty() && own.line == 0)
      place += ", or in code that was inlined there";
    const std::string_view link = symptom.function.empty() ? ", the rise mostly under " : " in ";
    return fmt::format("{} used about {} of CPU{}{} ({})", name, amount, place.empty() ? "" : link, place,
                       usual_text(symptom));
  }
  victim.activity.end = StallEnd::kSeen;
  const std::string doing = victim.state == HopState::kUnknown ? "was held up" : doing_text(victim, false);
  return fmt::format("{} {} (about {} in all, {})", name, doing, amount, usual_text(symptom));
}

EvidenceQuery TracedSymptom::evidence() const {
  const Activity& victim = chain.victim().activity;
  if (is_one_stall) {
    EvidenceQuery why{.command = "why",
                      .span = {std::max(victim.span.first, symptom.span.first),
                               std::min(victim.span.last, symptom.span.last)},
                      .options = {{"pid", std::to_string(victim.pid)}}};
    if (victim.is_parked) why.options.emplace_back("all", "");
    return why;
  }
  EvidenceQuery top{
      .command = "top", .span = symptom.span, .options = {{"comm", literal_glob(symptom.program.comm)}}};
  if (symptom.measure == Measure::kRunqueue) {
    top.options.insert(top.options.end(), {{"metric", "runqueue"}, {"by", "preempted_by"}});
    return top;
  }
  if (symptom.measure == Measure::kThrottled) {
    top.options.insert(top.options.end(), {{"metric", "runqueue"}, {"by", "wait"}});
    return top;
  }
  if (symptom.measure != Measure::kCpu)
    top.options.insert(top.options.end(), {{"metric", "blocked"}, {"no-parked", ""}});
  if (symptom.past.length() > 0ns && symptom.past.last <= symptom.span.first) {
    top.command = "diff";
    top.base = symptom.past;
    // Its waits all end in the same place, and so do the samples of a script.
    top.options.emplace_back("total", "");
  }
  return top;
}

}  // namespace wick
