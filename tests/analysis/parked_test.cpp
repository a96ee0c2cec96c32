#include "runtimes/parked/parked_waits.h"

#include <gmock/gmock.h>

#include "analysis/query/filter.h"
#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

using testing::ElementsAre;

bool is_parked(const std::string& stack, const std::string& labels) {
  const Profile profile = Sketch({"blocked"}).add(stack, {1}, labels).profile();
  return ParkedWaits(profile).is_parked(profile.samples.at(0));
}

// For names that a sketch cannot spell. The root comes first.
bool parks_in(const std::vector<std::string>& functions) {
  std::string stack;
  for (size_t i = 0; i < functions.size(); ++i) stack += fmt::format("f{};", i);
  Profile profile = Sketch({"blocked"}).add(stack, {1}, "wait=lock").profile();
  for (size_t i = 0; i < functions.size(); ++i)
    std::ranges::replace(profile.strings, fmt::format("f{}", i), functions[i]);
  return ParkedWaits(profile).is_parked(profile.samples.at(0));
}

TEST(Parked, APollASleepOrAWaitForAChildIsParkedIfItIsAThreadsOnlyWait) {
  for (const std::string wait : {"poll", "sleep", "child"})
    EXPECT_TRUE(is_parked("main", "wait=" + wait)) << wait;
  for (const std::string wait : {"lock", "disk", "page_fault", "network", "pipe", "other"})
    EXPECT_FALSE(is_parked("main", "wait=" + wait)) << wait;
}

TEST(Parked, TheDaemonsLabelIsTrusted) {
  EXPECT_FALSE(is_parked("main", "wait=poll parked=no"));
  EXPECT_TRUE(is_parked("main", "wait=pipe parked=yes"));
  EXPECT_TRUE(is_parked("main", "wait=poll parked=behind_the_shed"));
}

TEST(Parked, ASocketWithoutAPeerIsParkedOnlyInAccept) {
  EXPECT_TRUE(is_parked("main;libc!accept4", "wait=network"));
  EXPECT_FALSE(is_parked("main;accept_request;libc!recv", "wait=network"));
}

TEST(Parked, APageFaultInAParkingFunctionIsKept) {
  EXPECT_FALSE(is_parked("main;libc!pthread_cond_wait", "wait=page_fault"));
}

TEST(Parked, TheParkingFunctionsOfRuntimesAreKnown) {
  for (const char* function :
       {"pthread_cond_wait", "___pthread_cond_timedwait64", "__pthread_clockjoin_ex", "__new_sem_wait_slow64",
        "std::condition_variable::wait", "std::thread::join", "std::counting_semaphore<1l>::acquire",
        "runtime.notesleep", "std::thread::park", "<std::sys::sync::condvar::futex::Condvar>::wait",
        "std::sys_common::thread_parker::futex::Parker::park", "Unsafe_Park", "os::PlatformEvent::park"})
    EXPECT_TRUE(parks_in({"main", function, "syscall"})) << function;
  for (const char* function :
       {"pthread_cond_signal", "my_pthread_cond_wait", "Visitor::accept", "runtime.futex"})
    EXPECT_FALSE(parks_in({"main", function, "syscall"})) << function;
}

TEST(Parked, ALockIsKeptEvenWhereItIsBuiltOnAParkingFunction) {
  for (const char* function :
       {"take_gil", "node::InternalMakeCallback", "ObjectMonitor::EnterI",
        "parking_lot::raw_mutex::RawMutex::lock_slow", "std::timed_mutex::try_lock_for<long, std::milli>"})
    EXPECT_FALSE(parks_in({"main", function, "pthread_cond_timedwait"})) << function;
  EXPECT_FALSE(parks_in({"pthread_cond_wait", "__GI___lll_lock_wait"}));
  EXPECT_FALSE(parks_in({"runtime.stopm", "runtime.lock2", "runtime.futex"}));
}

TEST(Parked, AJoinIsToldFromAMutexInALibcWithoutDebugSymbols) {
  const std::string start = "libc.so.6!__libc_start_main;libc.so.6!0x30;main;";
  EXPECT_TRUE(is_parked(start + "libc.so.6!0x40;libc.so.6!0x50;[kernel]!futex_wait", "wait=lock"));
  EXPECT_FALSE(is_parked(start + "libc.so.6!pthread_mutex_lock;libc.so.6!0x50", "wait=lock"));
  EXPECT_FALSE(is_parked(start + "libc.so.6!malloc;libc.so.6!0x40;libc.so.6!0x50", "wait=lock"));
  EXPECT_FALSE(is_parked(start + "libc.so.6!0x40", "wait=lock"));
}

TEST(Parked, AFutexInALibcWithNoNamesAtAllIsKept) {
  EXPECT_FALSE(is_parked("libc.so.6!0x30;main;libc.so.6!0x40;libc.so.6!0x50", "wait=lock"));
}

TEST(Parked, AKernelThreadIsParkedUnlessItWaitsForADiskOrALock) {
  const std::string stack = "[kernel]!kthread;[kernel]!schedule";
  EXPECT_TRUE(is_parked(stack, "wait=other"));
  EXPECT_FALSE(is_parked(stack, "wait=disk"));
  EXPECT_FALSE(is_parked(stack, "wait=lock"));
  EXPECT_FALSE(is_parked(stack, "wait=other exe=/bin/app"));
}

TEST(NoParked, RemovesOnlyBlockedTime) {
  Sketch sketch({"runqueue", "blocked", "off_cpu"});
  sketch.add("a", {1, 20, 21}, "wait=poll").add("b", {0, 300, 300}, "wait=sleep");
  Profile profile = sketch.add("c", {0, 4000, 4000}, "wait=lock").profile();
  int64_t parked = 0;
  Filter::compile({.no_parked = true}).value().apply(profile, &parked);
  EXPECT_THAT(describe(profile), ElementsAre("a [1, 0, 1] wait=poll", "c [0, 4000, 4000] wait=lock"));
  EXPECT_EQ(parked, 320);
}

TEST(NoParked, LearnsFromWhatTheOtherFiltersLeaveOut) {
  Sketch sketch({"blocked"});
  sketch.add("main;next;[kernel]!ep_poll", {900}, "wait=poll pid=7 tid=7 time=1001")
      .add("main;handle", {40}, "wait=sleep pid=7 tid=7 time=1030");
  Query query{.no_parked = true};
  query.range.since = std::chrono::sys_seconds(std::chrono::seconds(1030));
  Filter::compile(query).value().apply(sketch.profile());
  EXPECT_THAT(sketch.profile().values, ElementsAre(40));
}

TEST(NoParked, TheParkedTimeFollowsTheOtherFiltersAndSeesHiddenFrames) {
  Sketch sketch({"blocked"});
  sketch.add("main;pthread_cond_wait", {40}, "wait=lock time=1000 until=1040")
      .add("other", {500}, "wait=poll");
  Query query{.focus = "main", .hide = "pthread"};
  query.range.since = std::chrono::sys_seconds(std::chrono::seconds(1030));
  int64_t parked = 0;
  Filter::compile(query).value().apply(sketch.profile(), &parked);
  EXPECT_EQ(parked, 10);
  EXPECT_THAT(sketch.profile().values, ElementsAre(10));
}

TEST(NoParked, LeavesOutTheRunningStallsOfBatchJobsButNotTheirCpuTime) {
  Sketch sketch({"cpu", "overrun"});
  sketch.add("compile", {0, 900}, "stall=running parked=yes ms=1001000-1001900")
      .add("compile", {10, 0}, "ms=1001000-1001010")
      .add("handle", {0, 80}, "stall=running parked=no ms=1002000-1002080");
  int64_t parked = 0;
  Filter::compile({.no_parked = true}).value().apply(sketch.profile(), &parked);
  EXPECT_THAT(sketch.profile().values, ElementsAre(10, 0, 0, 80));
  EXPECT_EQ(parked, 0);
}

}  // namespace
}  // namespace wick::test
