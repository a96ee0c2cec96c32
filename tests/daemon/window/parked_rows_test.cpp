// The label `parked` in stored windows and in the answers to queries.
#include "profile/pprof/pprof.h"
#include "tests/daemon/made_up/profile_text.h"
#include "tests/daemon/window/made_up_counts.h"

namespace wick::test {
namespace {

class ParkedWindow : public CountedWindow {
 protected:
  // Without a program, it would be a kernel thread.
  ParkedWindow() { window_->change(WindowSettings{.labels = {{"exe", "/bin/app"}}, .has_waits = true}); }

  static Count in(const std::string& function, Count count) {
    count.kernel = stack_of({function});
    return count;
  }

  void wait_for_two_requests() {
    window_->add(drain_at(1'004'000, {in("pipe_read", stall(WICK_KIND_BLOCKED, 7, 1'000'000, 1'001'000)),
                                      in("pipe_read", stall(WICK_KIND_BLOCKED, 7, 1'002'000, 1'004'000))}));
  }

  Profile stored() {
    std::string bytes;
    window_->store([&](const Profile&, std::string_view encoded) { return !(bytes = encoded).empty(); });
    return decode_pprof(bytes).value();
  }

  [[nodiscard]] Profile answer() const { return decode_pprof(window_->encode_with_open_waits()).value(); }

  static int64_t ms(const Profile& profile, const std::string& label) {
    return total(profile, "blocked", {label}) / kMillisecond;
  }

  const Count hang_ = in("do_nanosleep", open_stall(7, 1'004'000, 1'009'000));
};

TEST_F(ParkedWindow, ASleepIsParkedInAThreadWithoutHistory) {
  window_->add(drain_at(1'009'000, {}, {{hang_}}));
  EXPECT_EQ(ms(answer(), "parked=yes"), 5000);
}

TEST_F(ParkedWindow, AnEarlierWindowShowsThatItIsReal) {
  wait_for_two_requests();
  EXPECT_EQ(ms(stored(), "parked=yes"), 3000);
  window_->add(drain_at(1'009'000, {}, {{hang_}}));
  EXPECT_EQ(ms(answer(), "parked=no"), 5000);
  window_->add(drain_at(1'009'000, {hang_}));
  EXPECT_EQ(ms(stored(), "parked=no"), 5000);
}

TEST_F(ParkedWindow, TheKernelSideIsToldThePlacesThatHadOnlyParkedStalls) {
  const auto at = [](uint64_t place, Count count) {
    count.stall.place = place;
    return count;
  };
  const auto reads = [](uint32_t tid, int64_t from) {
    return in("pipe_read", stall(WICK_KIND_BLOCKED, tid, from, from + 900));
  };
  const auto sleeps = in("do_nanosleep", stall(WICK_KIND_BLOCKED, 8, 1'003'000, 1'004'000));
  const auto places = [this] {
    return window_->store([](const Profile&, std::string_view) { return true; })->parked_places;
  };
  window_->add(drain_at(1'004'000, {at(1, reads(7, 1'000'000)), at(1, reads(7, 1'001'000)),
                                    at(2, reads(8, 1'000'000)), at(2, reads(8, 1'001'000)), at(2, sleeps)}));
  EXPECT_EQ(places(), std::vector<uint64_t>{1});
  window_->add(drain_at(1'005'000, {at(2, reads(8, 1'004'000))}));
  EXPECT_TRUE(places().empty());
  window_->add(drain_at(1'700'000, {}));
  EXPECT_TRUE(places().empty());
  window_->add(drain_at(1'701'000, {at(2, reads(8, 1'700'000))}));
  EXPECT_EQ(places(), std::vector<uint64_t>{2});
}

TEST_F(ParkedWindow, AWindowThatCouldNotBeStoredGoesOnUnchanged) {
  wait_for_two_requests();
  const std::string before = encode_pprof(window_->profile());
  EXPECT_FALSE(window_->store([](const Profile&, std::string_view) { return false; }));
  EXPECT_EQ(encode_pprof(window_->profile()), before);
  window_->add(drain_at(1'009'000, {hang_}));
  const Profile profile = stored();
  EXPECT_EQ(ms(profile, "parked=yes"), 3000);
  EXPECT_EQ(ms(profile, "parked=no"), 5000);
}

}  // namespace
}  // namespace wick::test
