#include "daemon/recorder/hook_schedule.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace wick {
namespace {

using namespace std::chrono_literals;
using Clock = EventLoop::Clock;
using Seconds = std::chrono::duration<double>;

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
  const Clock::time_point now = Clock::now();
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
  if (const Result<> started = hooks_.start(); !started)
    spdlog::error("no off-CPU time and no counters for now: {}", started.error().text());
  counted_until_ = Clock::now();
}

void HookSchedule::begin_gap() {
  state_ = State::kGap;
  gap_duty_ = duty_;
  if (stopped_ == Clock::time_point()) stopped_ = Clock::now();
  const double ratio = (1 - duty_) / duty_;
  const Seconds usual = std::clamp(kUsualGap, kShortestBurst * ratio, kLongestBurst * ratio);
  const Seconds gap =
      std::min(std::max<Seconds>(usual, (kShortestBurst + time_to_stop_) * ratio), kLongestGap) *
      std::uniform_real_distribution(0.5, 1.5)(random_);
  timer_ = loop_.after(std::chrono::round<Clock::duration>(gap), [this] { begin_burst(); });
}

void HookSchedule::begin_burst() {
  loop_.cancel(timer_);
  state_ = State::kBurst;
  start_hooks();
  burst_ = std::make_shared<Burst>(clock_.at(stopped_), clock_.at(counted_until_));
  const Seconds length = std::max<Seconds>(
      kShortestBurst, Seconds(counted_until_ - stopped_) * gap_duty_ / (1 - gap_duty_) - time_to_stop_);
  timer_ = loop_.after(std::chrono::round<Clock::duration>(std::min(length, 2 * kLongestBurst)),
                       [this] { stop_hooks(); });
}

void HookSchedule::stop_hooks() {
  state_ = State::kStopping;
  hooks_.prepare_to_stop();
  last_drain_([this, asked = Clock::now()] {
    stopped_ = Clock::now();
    time_to_stop_ = stopped_ - asked;
    time_run_ += stopped_ - std::exchange(counted_until_, stopped_);
    hooks_.rest();
    // After the drain that follows this call.
    timer_ = loop_.after({}, [this] {
      burst_.reset();
      state_ = State::kOff;
      if (duty_ == 0) {
        hooks_.stop();
        stopped_ = {};  // No burst stands for a pause.
      }
      advance();
    });
  });
}

}  // namespace wick
