#include "base/event_loop.h"

#include <gtest/gtest.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <optional>
#include <thread>

namespace wick {
namespace {

using namespace std::chrono_literals;

TEST(EventLoop, RunsTimersInOrderAndSkipsCancelledOnes) {
  // The clock stands still while the timers are set, so that a pause between two cannot reorder them.
  std::optional<EventLoop::Clock::time_point> held = EventLoop::Clock::now();
  const auto loop = EventLoop::create([&held] { return held.value_or(EventLoop::Clock::now()); }).value();
  std::string order;
  loop->after(30ms, [&] { loop->stop(); });
  loop->after(20ms, [&] { order += 'b'; });
  loop->after(0ms, [&] { order += 'a'; });
  loop->cancel(loop->after(10ms, [&] { order += 'x'; }));
  held.reset();
  loop->run();
  EXPECT_EQ(order, "ab");
}

TEST(EventLoop, RunsNoPostedTaskThatWasDropped) {
  const auto loop = EventLoop::create().value();
  std::string order;
  loop->post([&] { order += 'x'; });
  loop->drop_posted();
  loop->post([&] {
    order += 'a';
    loop->stop();
  });
  loop->run();
  EXPECT_EQ(order, "a");
}

TEST(EventLoop, TimersGoByItsClockAndEndWithTheirOwner) {
  EventLoop::Clock::time_point now;
  const auto loop = EventLoop::create([&now] { return now; }).value();
  std::string order;
  Timer timer(*loop);
  timer.set(1h, [&] { order += 'x'; });
  timer.set(2h, [&] { order += 'a'; });
  Timer(*loop).set(1h, [&] { order += 'y'; });
  loop->after(3h, [&] { loop->stop(); });
  EXPECT_TRUE(timer.is_set());
  now += 3h;
  loop->run();
  EXPECT_EQ(order, "a");
  EXPECT_FALSE(timer.is_set());
}

TEST(EventLoop, RunsWhatAnotherThreadPostsOnItsOwnThread) {
  const auto loop = EventLoop::create().value();
  std::thread::id ran_on;
  const std::jthread other([&] {
    loop->post([&] {
      ran_on = std::this_thread::get_id();
      loop->stop();
    });
  });
  loop->run();
  EXPECT_EQ(ran_on, std::this_thread::get_id());
}

TEST(EventLoop, DoesNotCallAWatchThatWasRemovedInTheSameRound) {
  const auto loop = EventLoop::create().value();
  const Fd first(eventfd(1, 0));
  const Fd second(eventfd(1, 0));
  int calls = 0;
  const auto ready = [&](uint32_t) {
    ++calls;
    loop->unwatch(first.get());
    loop->unwatch(second.get());
    loop->stop();
  };
  ASSERT_TRUE(loop->watch(first.get(), EPOLLIN, ready));
  ASSERT_TRUE(loop->watch(second.get(), EPOLLIN, ready));
  loop->run();
  EXPECT_EQ(calls, 1);
}

}  // namespace
}  // namespace wick
