// Small files that unpack or decode to a great deal, given to `wick top`.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <protozero/pbf_writer.hpp>
#include <random>

#include "profile/pprof/gzip.h"
#include "profile/store/journal.h"
#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

constexpr size_t kMebibyte = 1 << 20;

// Raw protobuf, by the field numbers of profile.proto.
std::string number(uint32_t field, uint64_t value) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_uint64(field, value);
  return bytes;
}

std::string nested(uint32_t field, const std::string& contents) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_string(field, contents);
  return bytes;
}

std::string times(size_t count, const std::string& bytes) {
  std::string all;
  while (count-- > 0) all += bytes;
  return all;
}

// gzip members that unpack to about this many MiB of `bytes`.
std::string packed(size_t mebibytes, const std::string& bytes) {
  return times(mebibytes, gzip(times(kMebibyte / bytes.size(), bytes)));
}

// Location 1 is `lines` calls of main.
std::string tables(size_t columns = 1, size_t lines = 1) {
  return gzip(nested(6, "") + nested(6, "cpu") + nested(6, "nanoseconds") + nested(6, "main") +
              times(columns, nested(1, number(1, 1) + number(2, 2))) +
              nested(5, number(1, 1) + number(2, 3)) +
              nested(4, number(1, 1) + times(lines, nested(4, number(1, 1)))));
}

std::string sample(size_t depth, const std::string& rest = number(2, 1)) {
  return nested(2, nested(1, std::string(depth, 1)) + rest);
}

// A member that does not pack, in a field that means nothing. It makes a file 2 MB larger, and so earns it
// about 500 MiB.
std::string padding() {
  std::mt19937 random(1);
  std::string noise(2'000'000, 0);
  for (char& byte : noise) byte = static_cast<char>(random());
  return gzip(nested(99, noise));
}

// Each takes 256 KiB of memory.
std::string distinct_deep_stacks(size_t count) {
  std::string members;
  for (size_t i = 0; i < count; ++i) members += gzip(sample(65'536 - i));
  return members;
}

std::string distinct_numbers(uint64_t count, const std::string& values) {
  std::string samples;
  for (uint64_t i = 1; i <= count; ++i) samples += sample(1, values + nested(3, number(1, 3) + number(3, i)));
  return gzip(samples);
}

// What `wick top` prints, after a check of its peak memory. A child's peak starts at its parent's, hence
// `time`.
std::string top_of(const std::string& file, size_t copies = 1) {
  const TempDir folder;
  std::vector<std::string> command{
      "/usr/bin/time", "--quiet", "--format=%M", "--output", folder / "peak", build_path("bin/wick"), "top"};
  command.insert(command.end(), copies, folder.write("bomb.pb.gz", file));
  const Outcome outcome = run(command);
  const int peak = std::stoi(read_file(folder / "peak", 100).value()) / 1024;
  testing::Test::RecordProperty("peak_mib", peak);
  EXPECT_LT(peak, 256);
  return outcome.out + outcome.err;
}

TEST(ProfileBomb, GigabytesOfZeros) {
  EXPECT_THAT(top_of(packed(4096, {'\0'})), HasSubstr("more than the limit of 536870912 bytes"));
}

TEST(ProfileBomb, ZerosWithinTheLimit) {
  EXPECT_THAT(top_of(packed(500, {'\0'})), HasSubstr("not a valid pprof profile"));
}

TEST(ProfileBomb, EmptyStringsWithoutEnd) {
  EXPECT_THAT(top_of(tables() + packed(400, nested(6, ""))), HasSubstr("for a file of its size"));
}

TEST(ProfileBomb, OneHugeString) {
  const std::string key_and_length = "\x32\x80\x80\x80\xc8\x01";  // 400 MiB.
  EXPECT_THAT(top_of(tables() + gzip(key_and_length) + packed(400, "x")), HasSubstr("a field longer than"));
}

TEST(ProfileBomb, AStringThatTriplesWhenItsUtf8IsMended) {
  EXPECT_THAT(top_of(tables() + gzip(sample(1) + nested(6, std::string(15 * kMebibyte, '\xff')))),
              HasSubstr("main"));
}

TEST(ProfileBomb, DistinctDeepStacks) {
  EXPECT_THAT(top_of(tables() + distinct_deep_stacks(1000)), HasSubstr("for a file of its size"));
}

TEST(ProfileBomb, DistinctWideSamples) {
  EXPECT_THAT(top_of(tables(256) + distinct_numbers(150'000, nested(2, std::string(256, 0)))),
              HasSubstr("for a file of its size"));
}

TEST(ProfileBomb, OneSampleWithoutEnd) {
  EXPECT_THAT(top_of(tables() + packed(500, sample(1))), HasSubstr("for a file of its size"));
}

TEST(ProfileBomb, PaddedStacksAreRefusedBeforeTheyTakeWhatThePaddingEarns) {
  EXPECT_THAT(top_of(tables() + padding() + distinct_deep_stacks(2700)), HasSubstr("for a file of its size"));
}

TEST(ProfileBomb, PaddedTablesAreRefusedBeforeTheyTakeWhatThePaddingEarns) {
  EXPECT_THAT(top_of(tables() + padding() + packed(500, nested(6, std::string(4000, 'x')))),
              HasSubstr("for a file of its size"));
}

TEST(ProfileBomb, ManyAreRefusedInTheMemoryOfOne) {
  const std::string one_member = gzip(times(300'000, nested(6, std::string(100, 'x'))));
  EXPECT_THAT(top_of(one_member, 8), HasSubstr("none of the profiles could be read"));
}

TEST(ProfileBomb, AJournalIsNotUnpackedIntoMemory) {
  const std::string journal = tables() + packed(100, nested(6, "")) + "torn";
  const auto peak_mib = [] {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
  };
  const auto before = peak_mib();
  EXPECT_EQ(decode_journal(journal).error().code, EFBIG);
  EXPECT_LT(peak_mib() - before, 64);
}

TEST(ProfileBomb, ADeepStackOfDeeplyInlinedCalls) {
  EXPECT_THAT(top_of(tables(1, 1024) + gzip(sample(65'536))), HasSubstr("calls in a stack"));
}

TEST(LargeProfile, DeepRecursionJustUnderTheFloorOpensHoweverWellItPacks) {
  const std::string file = tables() + distinct_deep_stacks(620);
  ASSERT_LT(file.size() * 1000, 150 * kMebibyte);
  EXPECT_THAT(top_of(file), HasSubstr("620ns"));
}

TEST(LargeProfile, AStackThatRepeatsCountsOnceTowardsTheLimit) {
  EXPECT_THAT(top_of(tables() + times(999, gzip(sample(50'000)))), HasSubstr("999ns"));
}

TEST(LargeProfile, OpensInLessMemoryThanItUnpacksTo) {
  const std::string one_second = sample(14, number(2, 1'000'000'000) + nested(99, std::string(997, 0)));
  ASSERT_EQ(kMebibyte / one_second.size(), 1022);
  EXPECT_THAT(top_of(tables() + packed(300, one_second)), HasSubstr("3d13h"));
}

}  // namespace
}  // namespace wick::test
