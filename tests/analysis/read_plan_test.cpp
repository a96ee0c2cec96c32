#include "analysis/query/read_plan.h"

#include <gmock/gmock.h>

#include <map>

#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::sys_seconds;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

StoredProfile file(const std::string& name, int64_t start, std::chrono::seconds duration = 60s) {
  return {.name = name, .start = at(start), .duration = duration};
}

// A file's bytes are its name.
class FakeSource : public ProfileSource {
 public:
  explicit FakeSource(std::vector<Listing> listings) : ProfileSource({}), listings_(std::move(listings)) {}

  Result<std::vector<StoredProfile>> list() const override { return listings_.back().files; }

  // Each in order, and then the last one again.
  Result<Listing> list_range(const TimeRange&) const override {
    return listings_[std::min(listed_++, listings_.size() - 1)];
  }

  Result<std::string> read(const StoredProfile& file) const override {
    asked.push_back(file.name);
    if (errors.contains(file.name)) return Failure({"unreadable", "", errors.at(file.name)});
    return file.name;
  }

  std::string path_of(const StoredProfile& file) const override { return "store/" + file.name; }

  std::map<std::string, int> errors;
  mutable std::vector<std::string> asked;

 private:
  std::vector<Listing> listings_;
  mutable size_t listed_ = 0;
};

Result<std::vector<std::string>> fetch_all(ReadPlan& plan, const ProfileSource& source) {
  std::vector<std::string> fetched;
  WICK_CHECK(plan.fetch(source, [&fetched](const FetchedFile& one) -> Result<> {
    fetched.push_back(one.bytes ? *one.bytes : one.path + " is " + one.bytes.error().message);
    return {};
  }));
  return fetched;
}

std::vector<std::string> warnings_of(const ReadPlan& plan) {
  std::vector<std::string> warnings;
  plan.report_outside([&warnings](const Error& warning) { warnings.push_back(warning.message); });
  return warnings;
}

TEST(ReadPlan, ReadsOnlyTheFilesThatReachIntoTheRangeAndRemembersTheOthers) {
  const FakeSource source({{{file("a", 60), file("b", 120), file("c", 180), file("d", 240)}}});
  ReadPlan plan({sys_seconds(179s), sys_seconds(238s)});
  EXPECT_THAT(fetch_all(plan, source).value(), ElementsAre("b", "c"));
  EXPECT_THAT(source.asked, ElementsAre("b", "c"));
  EXPECT_THAT(warnings_of(plan), ElementsAre(HasSubstr(", and from ")));
}

TEST(ReadPlan, ReadsAFileThatBeginsJustAfterTheRangeForItsStalls) {
  const FakeSource source({{{file("a", 60), file("b", 120)}}});
  ReadPlan plan({sys_seconds(100s), sys_seconds(120s)});
  EXPECT_THAT(fetch_all(plan, source).value(), ElementsAre("a", "b"));
}

TEST(ReadPlan, ReadsAFileWhoseTimeIsUnknown) {
  const FakeSource source({{{StoredProfile()}}});
  ReadPlan plan({.since = sys_seconds(1000s)});
  EXPECT_EQ(fetch_all(plan, source).value().size(), 1);
  EXPECT_THAT(warnings_of(plan), IsEmpty());
}

TEST(ReadPlan, KeepsTheChoiceOfASourceThatListsByTime) {
  FakeSource source({{{file("a", 60)}}});
  source.traits.lists_by_time = true;
  ReadPlan plan({.since = sys_seconds(120s)});
  EXPECT_THAT(fetch_all(plan, source).value(), ElementsAre("a"));
}

TEST(ReadPlan, TakesEachWindowOnceIfTheStoreMergesAndRotatesMeanwhile) {
  FakeSource source({{{file("a", 60), file("b", 120)}, "c while open"},
                     {{file("a and b", 60, 120s), file("c", 180)}, "d while open"}});
  source.errors["b"] = kFileIsGone;
  ReadPlan plan({});
  EXPECT_THAT(fetch_all(plan, source).value(), ElementsAre("a and b", "c", "d while open"));
}

TEST(ReadPlan, AnUnreadableFileHidesNoOtherUnlessAllComeThroughOneStream) {
  FakeSource source({{{file("a", 60), file("b", 120)}}});
  source.errors["a"] = ESTALE;
  ReadPlan plan({});
  EXPECT_THAT(fetch_all(plan, source).value(), ElementsAre("store/a is unreadable", "b"));
  source.traits.is_one_stream = true;
  const Result<std::vector<std::string>> broken = fetch_all(plan, source);
  ASSERT_FALSE(broken);
  EXPECT_EQ(broken.error().code, ESTALE);
}

}  // namespace
}  // namespace wick::test
