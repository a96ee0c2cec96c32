// What `wick push` sends of a window with stalls, slots, files and peers.
#include <absl/strings/escaping.h>

#include <nlohmann/json.hpp>

#include "base/fd.h"
#include "cli/push/parts.h"
#include "cli/push/remainder.h"
#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"
#include "profile/store/coarsen.h"
#include "tests/profile/stall_fixture.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Profile window_with_stalls() {
  Sketch sketch({"cpu", "samples", "blocked", "overrun"}, 1020);
  for (int i = 0; i < 20; ++i) {
    const int64_t from = 1'020'000 + 1000 * i;
    add_slot(sketch, "main;work", from, "comm=app pid=1 tid=1");
    sketch.add("main;work", {0, 0, 0, 90 * kMs},
               fmt::format("comm=app stall=running ms={}-{}", from, from + 90));
    add_stall(sketch, "main;sync", from + 100, 100,
              fmt::format("comm=app wait=disk file=/srv/ledger{} waker_pid=5 waker_tid={}", i, 5 + i));
    add_stall(sketch, "main;recv", from + 200, 50,
              "comm=app wait=network peer=192.0.2.7:5432 peer_role=server ongoing=yes began_us=7");
  }
  return sketch.profile();
}

// Every request, with its profile unpacked.
std::string all_sent(const Protocol& protocol, const std::vector<std::string>& kept_labels) {
  std::string sent;
  const Parts parts(1, split_into_series(window_with_stalls(), kept_labels), protocol, {1 << 20, 1000}, {});
  for (const Part& part : parts.waiting) {
    std::string packed = part.encoded.body;
    if (!is_gzip(packed)) {
      sent += packed;
      const std::string text = nlohmann::json::parse(packed)["series"][0]["samples"][0]["rawProfile"];
      EXPECT_TRUE(absl::Base64Unescape(text, &packed));
    }
    sent += gunzip(packed, 1 << 20).value();
  }
  return sent;
}

TEST(PushedStalls, AddUpLikeAnyRowsAndARunningOneIsNoExtraTime) {
  const std::vector<Series> all = split_into_series(window_with_stalls(), {});
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(all[0].name, "off_cpu");
  EXPECT_THAT(all[0].labels, ElementsAre(testing::Pair("service_name", "app")));
  EXPECT_THAT(describe(all[0].profile),
              ElementsAre("main;recv [1000000000] wait=network", "main;sync [2000000000] wait=disk"));
  EXPECT_EQ(all[1].name, "process_cpu");
  EXPECT_THAT(describe(all[1].profile), ElementsAre("main;work [200000000]"));
}

TEST(PushedStalls, FilesAndPeersStayOnTheHostUnlessTheyAreKept) {
  for (const Protocol* protocol : {&pyroscope_protocol(), &parca_protocol(), &otlp_protocol()}) {
    SCOPED_TRACE(protocol->name);
    EXPECT_THAT(all_sent(*protocol, {}),
                testing::AllOf(HasSubstr("recv"), Not(HasSubstr("ledger")), Not(HasSubstr("192.0.2.7"))));
    EXPECT_THAT(all_sent(*protocol, {"file"}),
                testing::AllOf(HasSubstr("/srv/ledger19"), Not(HasSubstr("192.0.2.7"))));
    EXPECT_THAT(all_sent(*protocol, {"peer"}),
                testing::AllOf(HasSubstr("192.0.2.7:5432"), Not(HasSubstr("ledger"))));
  }
}

TEST(PushedStalls, TheRestOfAMergedFileHasEachProcessesTotals) {
  for (const size_t max_bytes : {SIZE_MAX, size_t{4000}}) {
    std::mt19937 random(1);
    Coarsener coarsener(1min, size_t{32} << 20, [] { return true; });
    std::vector<Profile> windows;
    const auto file_of = [](const Profile& window) {
      return StoredProfile{.start = window.start, .duration = window.duration};
    };
    for (int i = 0; i < 3; ++i) {
      const Profile& window = windows.emplace_back(random_processes(3617 + 60 * i, 4, random));
      ASSERT_TRUE(coarsener.add(file_of(window), memory_file(encode_pprof(window))->get()));
    }
    const MergedFile merged = std::move(coarsener).finish(max_bytes);
    Remainder remainder(merged.profile, decode_pprof(merged.bytes).value());
    remainder.subtract(file_of(windows[0]), windows[0]);
    const Profile rest = std::move(remainder).finish();
    EXPECT_EQ(totals_by(rest, "pid"), totals_by(windows[1], "pid", totals_by(windows[2], "pid")));
    EXPECT_THAT(rest.values, testing::Each(testing::Ge(0)));
  }
}

TEST(PushedStalls, AConfiguredLabelWithOneOfTheirKeysStaysOnEverySeries) {
  for (const std::string key : {"file", "peer", "peer_role", "parked", "stall", "ongoing"}) {
    SCOPED_TRACE(key);
    Sketch sketch = window_sketch(1020);
    sketch.add("sync", {0, 0, 7, 0}, fmt::format("comm=app {}=private", key));
    sketch.add("mixed", {1, 1, 1, 0}, fmt::format("comm=app {}=also_private", key));
    sketch.add("brief", {0, 1, 0, 0}, fmt::format("comm=app {}=also_private", key));
    add_slot(sketch, "work", 1'020'000, fmt::format("comm=app {}=mine", key));
    const std::vector<Series> all = split_into_series(sketch.profile(), {});
    ASSERT_EQ(all.size(), 2);
    for (const Series& series : all) {
      EXPECT_THAT(series.labels, testing::UnorderedElementsAre(testing::Pair(key, "mine"),
                                                               testing::Pair("service_name", "app")))
          << series.name;
      EXPECT_THAT(series.profile.strings, testing::Each(Not(HasSubstr("private"))));
    }
  }
}

}  // namespace
}  // namespace wick::test
