#include "analysis/incidents/chain.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/for_re2.h"
#include "base/units.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr size_t kMostSteps = 1024;

// Waits that began this close together may be two ends of one request, or of one deadlock.
constexpr auto kSameRequest = 50ms;
constexpr auto kSameDeadlock = 5s;

TimeSpan common(TimeSpan a, TimeSpan b) { return {std::max(a.first, b.first), std::min(a.last, b.last)}; }

// Kernel threads only pass on what a device or a timer did.
bool is_thread(const StallContext& context) {
  return context.waker_tid != 0 && !context.waker.starts_with("ksoftirqd/") &&
         !context.waker.starts_with("kworker/");
}

bool is_local(std::string_view peer) {
  static const RE2 local(R"(^([/@]|127\.|\[::1\]|\[::ffff:127\.))");
  return RE2::PartialMatch(for_re2(peer), local);
}

bool has_timed_out(const Activity& wait) { return wait.context->waker == "irq:timer"; }

// Such as a database's wait for a row, which is a poll.
bool is_under_lock_function(const Activity& wait) {
  constexpr size_t kNearTheLeaf = 8;
  static const RE2 lock(R"(Lock|Mutex|(^|[^a-z])(f?lock|mutex))");
  const auto frames = std::span(wait.stack->frames).subspan(wait.stack->kernel_frames);
  return wait.context->wait != "lock" && !wait.context->peer_is_server &&
         std::ranges::any_of(
             frames.first(std::min(frames.size(), kNearTheLeaf)),
             [](const StallFrame& frame) { return RE2::PartialMatch(for_re2(frame.function), lock); });
}

// A wait with a timeout comes in pieces. The last of them has its waker.
Activity with_its_other_pieces(const Activity& wait, std::span<const Activity* const> others) {
  Activity whole = wait;
  if (!wait.is_stall || wait.kind != StallKind::kBlocked) return whole;
  for (const Activity* other : others) {
    if (!other->is_stall || other->context->wait != wait.context->wait ||
        other->stack->own().function != wait.stack->own().function)
      continue;
    if (has_timed_out(*other)) whole.span.first = std::min(whole.span.first, other->span.first);
    if (!has_timed_out(wait) || other->span.last <= whole.span.last) continue;
    whole.span.last = other->span.last;
    whole.context = other->context;
    whole.end = other->end;
  }
  whole.amount = whole.span.length();
  return whole;
}

HopState state_of(const Activity& activity) {
  const StallContext& context = *activity.context;
  if (activity.kind == StallKind::kRunning) return HopState::kRunning;
  if (activity.kind == StallKind::kRunqueue)
    return context.wait == "throttled" ? HopState::kThrottled : HopState::kRunqueue;
  if (context.wait == "disk" || context.wait == "page_fault") return HopState::kIo;
  if (!context.file.empty() && context.wait == "other") return HopState::kIo;
  const bool is_like_a_sleep = has_timed_out(activity) && !context.peer_is_server &&
                               context.holder_tid == 0 && !is_under_lock_function(activity);
  return context.wait == "sleep" || is_like_a_sleep ? HopState::kSleeping : HopState::kBlocked;
}

class Follower {
 public:
  Follower(const Activities& activities, const Activity& victim, TimeSpan span)
      : activities_(activities), host_(victim.host), span_(span), earlier_end_(span.last + kSameRequest) {
    chain_.hops.push_back({victim, state_of(victim), HopLink::kVictim, victim.time_in(span)});
    span_.first = std::max(span.first, span.last - Activities::kLongestSpan);
  }

  Chain finish() && {
    look_into_run();
    for (size_t step = 0; step < kMostSteps; ++step) {
      std::optional<Hop> hop = next();
      if (!hop || closes_cycle(*hop)) break;
      earlier_end_ = span_.last;
      if (hop->activity.is_stall) span_ = common(span_, hop->activity.span);
      chain_.hops.push_back(std::move(*hop));
    }
    fold_queues();
    return std::move(chain_);
  }

 private:
  [[nodiscard]] const Activity& last() const { return chain_.cause().activity; }

  // A long run can be mostly a wait for a CPU.
  void look_into_run() {
    if (!last().is_stall || last().kind != StallKind::kRunning || last().pause != Pause::kNone) return;
    const Hop own = thread_hop(last().pid, last().tid, "", HopLink::kVictim);
    if (own.activity.kind != StallKind::kRunqueue) return;
    chain_.hops[0].state = own.state;
    chain_.hops[0].activity.context = own.activity.context;
  }

  [[nodiscard]] std::optional<Hop> next() const {
    const Activity& wait = last();
    const StallContext& context = *wait.context;
    if (chain_.cause().state == HopState::kRunqueue) return who_had_the_cpu();
    if (chain_.cause().state != HopState::kBlocked || wait.pause != Pause::kNone) return std::nullopt;
    // A thread of another process can end a wait for a mutex only with a signal.
    if (context.holder_tid != 0 && !(is_thread(context) && context.waker_pid == wait.pid))
      return thread_hop(wait.pid, context.holder_tid, context.comm, HopLink::kHolder);
    if (is_thread(context) && context.waker_tid != wait.tid)
      return thread_hop(context.waker_pid, context.waker_tid, context.waker, HopLink::kWaker);
    if (!context.peer.empty() && !is_local(context.peer))
      return named_hop(context.peer, HopState::kRemote, HopLink::kPeer, chain_.cause().time);
    if (!wait.is_stall) return std::nullopt;
    if (context.peer_is_server) return guess_server();
    if (has_timed_out(wait) && is_under_lock_function(wait)) return guess_releaser();
    return context.wait == "lock" && wait.end != StallEnd::kSeen ? guess_holder() : std::nullopt;
  }

  // What the thread mostly did while the last hop waited. One that runs also waits for a CPU now and then.
  [[nodiscard]] Hop thread_hop(int64_t pid, int64_t tid, const std::string& comm, HopLink link) const {
    std::array<std::vector<const Activity*>, kStallKindNames.size()> by_kind;
    const Activity* overrun = nullptr;
    for (const Activity* activity : activities_.of_thread(host_, tid, span_)) {
      if (activity->pid != pid) continue;
      if (activity->is_stall && activity->kind == StallKind::kRunning) {
        if (2 * activity->time_in(span_) > span_.length()) overrun = activity;
      } else {
        by_kind[static_cast<size_t>(activity->kind)].push_back(activity);
      }
    }
    const auto& [blocked, runnable, running] = by_kind;
    const nanoseconds ran = total_time(running, span_);
    const nanoseconds queued = total_time(runnable, span_);
    Share share = heaviest(blocked, span_);
    if (ran + queued > share.time)
      share = {heaviest(queued > 2 * ran ? runnable : running, span_).largest, ran + queued};
    if (share.largest == nullptr) {
      Hop unknown = named_hop(comm, HopState::kUnknown, link, span_.length());
      unknown.activity.pid = pid;
      unknown.activity.tid = tid;
      return unknown;
    }
    const Activity whole = with_its_other_pieces(*share.largest, blocked);
    Hop hop{whole, state_of(whole), link, std::min(share.time, span_.length())};
    if (overrun != nullptr && hop.state == HopState::kRunning) hop.activity.pause = overrun->pause;
    if (2 * share.time < span_.length()) {
      hop.guess = fmt::format("that covers only {} of the {}", format_duration(share.time),
                              format_duration(span_.length()));
    } else if (link == HopLink::kHolder && last().end == StallEnd::kSeen && last().context->waker.empty()) {
      hop.guess = "it had the lock when the wait was first seen";
    }
    return hop;
  }

  [[nodiscard]] std::optional<Hop> who_had_the_cpu() const {
    const std::string& name = last().context->preempted_by;
    if (name.empty()) return std::nullopt;
    const auto ran = [&](const Activity& one) {
      return one.is_cpu() && one.is_on(host_) && one.context->comm == name && one.tid != last().tid;
    };
    const Share share = heaviest(activities_.all(span_, ran), span_);
    Hop hop =
        share.largest != nullptr
            ? Hop{*share.largest, HopState::kRunning, HopLink::kHadCpu, std::min(share.time, span_.length())}
            : named_hop(name, HopState::kUnknown, HopLink::kHadCpu, chain_.cause().time);
    hop.guess = "a program of that name had the CPU at one moment of the wait";
    return hop;
  }

  // The unfinished stall, of those that are wanted, that began nearest to the last hop's.
  [[nodiscard]] std::optional<Hop> nearest(nanoseconds within, const Activities::Wanted& is_wanted,
                                           std::string guess) const {
    const auto distance = [&](const Activity* one) { return abs(one->span.first - last().span.first); };
    const std::vector<const Activity*> found = activities_.all(span_, [&](const Activity& one) {
      return one.is_stall && one.is_on(host_) && one.tid != last().tid && distance(&one) <= within &&
             one.span.last + 2s >= last().span.last && is_wanted(one);
    });
    if (found.empty()) return std::nullopt;
    const Activity& best = **std::ranges::min_element(found, {}, distance);
    return Hop{best, state_of(best), HopLink::kSuspect, best.time_in(span_), std::move(guess)};
  }

  [[nodiscard]] std::optional<Hop> guess_server() const {
    const auto is_busy = [&](const Activity& one) {
      return !one.is_parked && one.pid != last().pid && one.span.first >= last().span.first - 1ms &&
             one.context->peer != last().context->peer;
    };
    return nearest(kSameRequest, is_busy, "its own stall began as the request was sent");
  }

  [[nodiscard]] std::optional<Hop> guess_holder() const {
    const auto is_stuck_elsewhere = [&](const Activity& one) {
      const StallFrame here = last().stack->own();
      const StallFrame there = one.stack->own();
      return one.pid == last().pid && one.is_parked == last().is_parked &&
             std::pair(here.function, here.line) != std::pair(there.function, there.line);
    };
    return nearest(kSameDeadlock, is_stuck_elsewhere,
                   "this lock does not name its holder, and that thread got stuck at about the same time");
  }

  // After its timeout the thread waited again, too briefly for a stall.
  [[nodiscard]] std::optional<Hop> guess_releaser() const {
    const std::vector<const Activity*> found = activities_.all(span_, [&](const Activity& one) {
      return one.is_stall && one.is_on(host_) && one.context->comm == last().context->comm &&
             one.span.first <= last().span.first && one.span.last > last().span.last &&
             one.span.last <= earlier_end_;
    });
    if (found.empty()) return std::nullopt;
    const Activity& best = **std::ranges::min_element(found, {}, [](auto* one) { return one->span.last; });
    return Hop{best, state_of(best), HopLink::kSuspect, best.time_in(span_),
               "it was held up all that time, and went on just before the lock came free"};
  }

  bool closes_cycle(const Hop& hop) {
    const auto earlier = std::ranges::find_if(chain_.hops, [&](const Hop& other) {
      return other.activity.tid == hop.activity.tid && other.activity.span.first == hop.activity.span.first &&
             other.activity.kind == hop.activity.kind;
    });
    if (earlier == chain_.hops.end()) return false;
    if (std::all_of(earlier, chain_.hops.end(), std::mem_fn(&Hop::waits_for_lock)) &&
        hop.link != HopLink::kWaker)
      chain_.cycle = earlier - chain_.hops.begin();
    return true;
  }

  // In the queue for a lock, each thread is woken by the one before it.
  void fold_queues() {
    if (chain_.cycle) return;
    const auto place = [](const Hop& hop) {
      return std::tuple(std::string_view(hop.context().comm), hop.state, std::string_view(hop.context().wait),
                        hop.activity.stack->own().function, hop.activity.stack->own().line,
                        hop.waits_for_lock());
    };
    std::vector<Hop> hops;
    for (Hop& hop : chain_.hops) {
      if (!hops.empty() && hop.link == HopLink::kWaker && hop.waits_for_lock() &&
          place(hop) == place(hops.back())) {
        ++hops.back().alike;
      } else {
        hops.push_back(std::move(hop));
      }
    }
    chain_.hops = std::move(hops);
  }

  const Activities& activities_;
  std::string host_;
  TimeSpan span_;         // What is still to be explained.
  WallTime earlier_end_;  // Of that, before the last hop.
  Chain chain_;
};

}  // namespace

Hop named_hop(const std::string& name, HopState state, HopLink link, nanoseconds time) {
  return {{.context = std::make_shared<StallContext>(StallContext{.comm = name}),
           .stack = std::make_shared<StallStack>()},
          state,
          link,
          time};
}

bool Hop::is_idle() const {
  return activity.is_parked && activity.kind == StallKind::kBlocked && context().wait != "sleep" &&
         context().peer.empty() && context().holder_tid == 0 && !is_under_lock_function(activity);
}

bool Hop::waits_for_lock() const {
  return state == HopState::kBlocked && activity.pause == Pause::kNone && !is_idle() &&
         (context().wait == "lock" || is_under_lock_function(activity));
}

bool Chain::is_guess() const {
  return std::ranges::any_of(hops, [](const Hop& hop) { return !hop.guess.empty(); });
}

Chain follow(const Activities& activities, const Activity& victim, TimeSpan span) {
  return Follower(activities, victim, span).finish();
}

Chain follow(const Activities& activities, const Activity& stall) {
  const Activity* best = &stall;
  for (const Activity* known : activities.of_thread(stall.host, stall.tid, stall.span)) {
    if (known->is_stall && known->kind == stall.kind && known->span.first == stall.span.first &&
        known->span.last > best->span.last)
      best = known;
  }
  Activity whole = *best;
  for (size_t piece = 0; piece < kMostSteps && has_timed_out(whole) && state_of(whole) == HopState::kBlocked;
       ++piece) {
    const std::vector<const Activity*> next =
        activities.of_thread(stall.host, stall.tid, {whole.span.last, whole.span.last + 5ms});
    const Activity longer = with_its_other_pieces(whole, next);
    if (longer.span.last == whole.span.last) break;
    whole = longer;
  }
  return follow(activities, whole, whole.span);
}

}  // namespace wick
