#include "daemon/recorder/hook_schedule.h"

#include <algorithm>

namespace wick {
namespace {

using namespace std::chrono_literals;
using Clock = EventLoop::Clock;

// Starting and stopping takes the daemon milliseconds, which a shorter burst would mostly show.
constexpr Seconds kShortestBurst = 40ms;
constexpr Seconds kLongestBurst = 500ms;
constexpr Seconds kUsualGap = 2s;
constexpr Seconds kLongestGap = 20s;

}  // namespace

void HookSchedule::set_duty(double duty) {
  duty_ = duty;
  advance();
}

void HookSchedule::settle(std::function<void()> done) {
  settling_.push_back(std::move(done));
  advance();
}

Clock::duration HookSchedule::take_time_run() {
  const Clock::time_point now = loop_.now();
  if (is_running()) time_run_ += now - std::exchange(counted_until_, now);
  return std::exchange(time_run_, {});
}

void HookSchedule::advance() {
  if (state_ == State::kOn && duty_ < 1) stop_hooks();
  if (state_ == State::kGap && (duty_ == 0 || duty_ == 1 || !settling_.empty())) begin_burst();
  if (state_ != State::kOff && state_ != State::kOn) return;

  for (const auto& done : std::exchange(settling_, {})) done();
  if (state_ != State::kOff || duty_ == 0) return;
  if (duty_ < 1) {
    begin_gap();
  } else {
    start_hooks();
    state_ = State::kOn;
  }
}

void HookSchedule::start_hooks() {
  sampler_.set_hooks(HookState::kOn);
  counted_until_ = loop_.now();
}

void HookSchedule::begin_gap() {
  state_ = State::kGap;
  gap_duty_ = duty_;
  if (stopped_ == Clock::time_point()) stopped_ = loop_.now();
  const double ratio = (1 - duty_) / duty_;
  const Seconds usual = std::clamp(kUsualGap, kShortestBurst * ratio, kLongestBurst * ratio);
  const Seconds gap =
      std::min(std::max<Seconds>(usual, (kShortestBurst + time_to_stop_) * ratio), kLongestGap) *
      std::uniform_real_distribution(0.5, 1.5)(random_);
  timer_.set(std::chrono::round<Clock::duration>(gap), [this] { begin_burst(); });
}

void HookSchedule::begin_burst() {
  state_ = State::kBurst;
  start_hooks();
  burst_ = std::make_shared<Burst>(clock_, stopped_, counted_until_);
  const Seconds length = std::max<Seconds>(
      kShortestBurst, Seconds(counted_until_ - stopped_) * gap_duty_ / (1 - gap_duty_) - time_to_stop_);
  timer_.set(std::chrono::round<Clock::duration>(std::min(length, 2 * kLongestBurst)),
             [this] { stop_hooks(); });
}

void HookSchedule::stop_hooks() {
  state_ = State::kStopping;
  sampler_.set_hooks(HookState::kStopping);
  const auto stop = [this, asked = loop_.now()] {
    stopped_ = loop_.now();
    time_to_stop_ = stopped_ - asked;
    time_run_ += stopped_ - std::exchange(counted_until_, stopped_);
    if (burst_) burst_->end(stopped_);
    sampler_.set_hooks(HookState::kResting);
    // After the drain that follows this call.
    timer_.set({}, [this] {
      burst_.reset();
      state_ = State::kOff;
      if (duty_ == 0) {
        sampler_.set_hooks(HookState::kOff);
        stopped_ = {};  // No burst stands for a pause.
      }
      advance();
    });
  };
  drain_({.credits_open_waits = true, .taking = stop, .after = [burst = burst_](Window& window) {
            if (burst) window.add(burst->gap());
          }});
}

}  // namespace wick
