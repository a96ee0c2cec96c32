#include "profile/pprof/gzip.h"

#include <gtest/gtest.h>

#include "profile/pprof/wire.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

TEST(WholeMembers, AMemberThatIsCutShortIsLeftOut) {
  const std::string first = gzip("first");
  const std::string both = first + gzip(std::string(200'000, 'x'));
  for (size_t size = 0; size < both.size(); ++size) {
    ASSERT_EQ(whole_members(both.substr(0, size), SIZE_MAX), size < first.size() ? "" : first) << size;
  }
  EXPECT_EQ(whole_members(both, SIZE_MAX), both);
}

TEST(WholeMembers, NothingAfterADamagedMemberCounts) {
  std::string damaged = gzip("second");
  damaged[damaged.size() - 8] ^= 1;  // Its checksum.
  EXPECT_EQ(whole_members(gzip("first") + damaged + gzip("third"), SIZE_MAX), gzip("first"));
  EXPECT_EQ(whole_members(gzip("first") + std::string(4096, 0), SIZE_MAX), gzip("first"));
}

TEST(WholeMembers, MoreThanTheLimitIsAnError) {
  EXPECT_EQ(whole_members(gzip("12345"), 5), gzip("12345"));
  EXPECT_EQ(whole_members(gzip("12345"), 4).error().code, EFBIG);
}

TEST(Gunzip, ALastMemberAsLongAsTheFirstIsNotTakenForTheWhole) {
  EXPECT_EQ(gunzip(gzip("first") + gzip("other"), SIZE_MAX), "firstother");
  EXPECT_EQ(gunzip(gzip("first") + gzip("other"), 9).error().code, EFBIG);
}

TEST(PackedFields, AFieldMayStraddleMembers) {
  const std::string message =
      "\x08\x96\x01\x12\x03"
      "abc";
  for (size_t cut = 0; cut <= message.size(); ++cut) {
    std::string seen;
    const Result<> done = each_packed_field(
        gzip(message.substr(0, cut)) + gzip(message.substr(cut)), [&](const OuterField& field) {
          seen.append(std::to_string(static_cast<int>(field.name))).append(field.whole);
          return Result<>();
        });
    ASSERT_OK(done);
    EXPECT_EQ(seen, "1" + message.substr(0, 3) + "2" + message.substr(3)) << cut;
  }
}

}  // namespace
}  // namespace wick::test
