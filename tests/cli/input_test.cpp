// How every report finds, skips and orders its files.
#include <filesystem>
#include <nlohmann/json.hpp>
#include <protozero/pbf_writer.hpp>

#include "profile/pprof/gzip.h"
#include "profile/store/stored_profile.h"
#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::HasSubstr;

class ReportInput : public CommandTest {
 protected:
  void SetUp() override { std::filesystem::create_directory(store_); }

  // Returns the file's path.
  std::string store(int64_t start, const std::string& bytes = "") {
    return folder_.write("store/" + profile_name(at(start), 60s),
                         bytes.empty() ? encode_pprof(example(start)) : bytes);
  }

  static int64_t total(const Outcome& outcome) {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out).at("total");
  }

  std::string store_ = folder_ / "store";
};

TEST_F(ReportInput, DamagedFilesAmongManyAreNamedInOrderAndTheRestCounts) {
  const std::string whole = encode_pprof(example());
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  // A worker refuses the last of these. The others are left to the main thread.
  const std::vector<std::string> damages{whole.substr(0, whole.size() / 2), flipped, "text"};
  std::vector<std::string> by_name{"top", "--json"};
  std::vector<std::string> damaged;
  for (size_t minute = 1; minute <= 100; ++minute) {
    const bool is_damaged = minute % 10 == 0;
    by_name.push_back(store(static_cast<int64_t>(minute) * 60, is_damaged ? damages[minute % 3] : ""));
    if (is_damaged) damaged.push_back(by_name.back());
  }
  for (const Outcome& outcome : {wick(by_name), wick({"top", "--json", store_})}) {
    EXPECT_EQ(total(outcome), 90'000'000'000);
    EXPECT_EQ(json::parse(outcome.out).at("skipped"), 10);
    size_t at = 0;
    for (const std::string& path : damaged) {
      at = outcome.err.find("wick: skipped: " + path + ": ", at);
      ASSERT_NE(at, std::string::npos) << path << " in " << outcome.err;
    }
  }
  EXPECT_THAT(wick({"top", store_}).out, HasSubstr("\n# skipped: 10 unreadable files\n"));
}

TEST_F(ReportInput, OnlyAnUnfinishedRecordingMayEndInTheMiddleOfAnUpdate) {
  Profile profile = example();
  const std::string half = gzip("more").substr(0, 12);
  EXPECT_EQ(wick({"top", store(1000, encode_pprof(profile) + half)}).status, 1);
  profile.metadata.lost["unfinished"] = 1;
  const std::string cut_off = store(1000, encode_pprof(profile) + half);
  EXPECT_EQ(total(wick({"top", "--json", cut_off})), 1'000'000'000);
  EXPECT_EQ(wick({"symbolize", "-o", folder_ / "named", cut_off}).status, 0);
}

TEST_F(ReportInput, AStoreThatEndedBeforeNowHasAGapSinceThen) {
  Profile window = example();
  window.metadata.rates = {{at(1000), 99}};
  store(1000, encode_pprof(window));
  const json episodes = json::parse(wick({"top", "--json", "--since", "@1000", store_}).out).at("episodes");
  ASSERT_EQ(episodes.size(), 1);
  EXPECT_EQ(episodes[0]["kind"], "gap");
  EXPECT_EQ(episodes[0]["start_ns"], 1'060'000'000'000);
}

TEST_F(ReportInput, AMergedFileIsNotWrittenWithoutOneThatWasNamed) {
  const std::string damaged = store(1000, "text");
  for (const char* command : {"export", "archive"}) {
    const Outcome outcome = wick({command, "-o", folder_ / "merged", file_, damaged});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(damaged));
    EXPECT_NE(::access((folder_ / "merged").c_str(), F_OK), 0);
  }
}

TEST_F(ReportInput, AnExportRemembersTheFilesOfAFolderThatItSkipped) {
  std::ignore = store(1000, "");
  std::ignore = store(2000, "text");
  std::ignore = wick({"export", "-o", folder_ / "merged", store_});
  EXPECT_EQ(json::parse(wick({"top", "--json", folder_ / "merged"}).out)["lost"]["skipped_files"], 1);
}

TEST_F(ReportInput, ParkedTimeThatIsLeftOutOfASecondMetricIsInTheHeader) {
  EXPECT_THAT(wick({"top", "--metric", "cpu,blocked", "--no-parked", file_}).out,
              HasSubstr("# parked: 30s "));
}

TEST_F(ReportInput, FailsIfNoFileCanBeReadOrOneDoesNotExist) {
  const Outcome none = wick({"top", store(1000, "text"), store(2000, "text")});
  EXPECT_EQ(none.status, 1);
  EXPECT_THAT(none.err, HasSubstr("none of the profiles could be read"));
  const Outcome missing = wick({"top", file_, folder_ / "missing"});
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.err, HasSubstr("missing: No such file"));
}

TEST_F(ReportInput, ANamedFileOutsideTheRangeIsNotOpened) {
  const Outcome outcome = wick({"top", "--json", "--since", "@1500", store(1000, "text"), store(2000)});
  EXPECT_EQ(total(outcome), 1'000'000'000);
  EXPECT_EQ(outcome.err, "");
}

TEST_F(ReportInput, ParkedTimeAddsUpOverEveryFile) {
  for (int64_t minute = 1; minute <= 40; ++minute) store(minute * 60);
  const Outcome outcome = wick({"top", "--json", "--metric", "Blocked", store_});
  EXPECT_EQ(json::parse(outcome.out).at("parked"), 40 * 30'000'000'000);
}

TEST_F(ReportInput, AnEmptyRangeSaysWhatRangeThereIs) {
  const std::string example_range = "from 1970-01-01T00:16:40+00:00 to 1970-01-01T00:17:40+00:00\n";
  EXPECT_THAT(wick({"top", "--since", "1m", file_}).err, HasSubstr(example_range));
  EXPECT_THAT(wick({"export", "-o", "-", "--until", "@9", "-"}, encode_pprof(example())).err,
              HasSubstr(example_range));
  for (const int64_t start : {60, 120, 3600, 7200}) store(start);
  EXPECT_THAT(wick({"top", "--since", "@1000", "--until", "@2000", store_}).err,
              HasSubstr("there are profiles from 1970-01-01T00:01:00+00:00 to 1970-01-01T00:03:00+00:00, and "
                        "from 1970-01-01T01:00:00+00:00 to 1970-01-01T02:01:00+00:00\n"));
}

TEST_F(ReportInput, ReadsAPlainProfileWithNoTimeNoMappingsAndNoNames) {
  // By the field numbers of profile.proto.
  std::string bytes;
  protozero::pbf_writer profile(bytes);
  for (const char* text : {"", "ticks", "count"}) profile.add_string(6, text);
  profile.add_string(1, "\x08\x01\x10\x02");
  profile.add_string(4, "\x08\x01\x18\x40");
  profile.add_string(2, "\x08\x01\x10\x07");
  const std::string path = folder_.write("other.pb", bytes);
  const json table = json::parse(wick({"top", "--json", path, folder_.write("other.gz", gzip(bytes))}).out);
  EXPECT_EQ(table.at("metric"), "ticks");
  EXPECT_EQ(table.at("rows").at(0).at("name"), "[unknown]+0x40");
  EXPECT_EQ(table.at("rows").at(0).at("self"), 14);
  EXPECT_THAT(wick({"top", "--since", "1h", path}).err, HasSubstr("without timestamps"));
}

}  // namespace
}  // namespace wick::test
