#include "profile/pprof/pprof.h"

#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>
#include <random>

#include "profile/pprof/gzip.h"
#include "profile/transform/merge.h"
#include "tests/profile/sketch.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Profile random_profile(uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto below = [&](uint64_t limit) { return static_cast<uint32_t>(random() % limit); };
  // 0, negative numbers, and every length of varint.
  const auto number = [&] {
    return below(4) == 0 ? 0 : static_cast<int64_t>(random() >> below(64)) * (below(2) ? 1 : -1);
  };
  ProfileBuilder builder(std::vector<Column>{});
  const auto text = [&] { return builder.string(std::string(1 + below(3), static_cast<char>(below(256)))); };
  const auto maybe_text = [&] { return below(4) == 0 ? 0 : text(); };
  Profile& profile = builder.profile();
  for (uint32_t i = 1 + below(4); i > 0; --i) builder.column({fmt::format("column{}", i), "count"});
  for (uint32_t i = 1 + below(3); i > 0; --i)
    builder.mapping({maybe_text(), maybe_text(), random(), random(), random()});
  for (uint32_t i = 1 + below(9); i > 0; --i)
    builder.function({maybe_text(), maybe_text(), maybe_text(), number()});
  for (uint32_t i = 1 + below(20); i > 0; --i) {
    Location location{below(profile.mappings.size()), static_cast<uint64_t>(number())};
    for (uint32_t j = below(4); j > 0; --j)
      location.lines.push_back({below(profile.functions.size()), number()});
    builder.location(location);
  }
  for (uint32_t i = below(40); i > 0; --i) {
    std::vector<LocationId> stack(below(8));
    for (LocationId& id : stack) id = below(profile.locations.size());
    std::vector<Label> labels(below(4));
    for (Label& label : labels) {
      label = below(2) ? Label{text(), text()}
                       : Label{text(), 0, number(), builder.string(below(2) ? "bytes" : "")};
    }
    std::vector<int64_t> values(profile.columns.size());
    for (int64_t& value : values) value = number();
    // Half of them whole slots, even past the end of the second.
    const auto fine = [&](uint32_t slots) {
      return below(2) ? below(slots) * kSampleSlot : std::chrono::microseconds(below(2'000'000));
    };
    builder.add({builder.stack(stack), builder.label_set(labels), unix_second(below(3)),
                 unix_second(below(3)), fine(110), fine(3)},
                values);
  }
  profile.default_column = "column1";
  profile.start = at(below(2'000'000'000));
  profile.duration = std::chrono::nanoseconds(below(UINT32_MAX));
  profile.period_type = {"cpu", "nanoseconds"};
  profile.period = number();
  profile.metadata = {"host=1", "6.1 x", "AMD", {{at(below(99)), below(999)}}, {{"ring full", random()}}};
  return std::move(profile);
}

// Raw protobuf, by the field numbers of profile.proto.
std::string numbers(std::initializer_list<std::pair<uint32_t, uint64_t>> fields) {
  std::string bytes;
  for (const auto& [field, value] : fields) protozero::pbf_writer(bytes).add_uint64(field, value);
  return bytes;
}

std::string nested(uint32_t field, const std::string& contents) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_string(field, contents);
  return bytes;
}

// One column, and strings 1 to 4.
std::string preamble() {
  return nested(1, numbers({{1, 1}, {2, 2}})) + nested(6, "") + nested(6, "cpu") + nested(6, "ns") +
         nested(6, "main") + nested(6, "f");
}

std::string error_of(std::string_view bytes) {
  const Result<Profile> profile = decode_pprof(bytes);
  return profile ? "no error" : profile.error().text();
}

TEST(Pprof, AnyProfileSurvivesARoundTrip) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const Profile before = random_profile(seed);
    const Result<Profile> after = decode_pprof(encode_pprof(before));
    ASSERT_OK(after);
    ASSERT_EQ(describe(*after, true), describe(before, true));
    const Profile as_written = decode_pprof_as_written(encode_pprof(before)).value_or(Profile()).value();
    ASSERT_EQ(describe(as_written, true), describe(before, true));
    const auto header = [](const Profile& p) {
      return std::tie(p.columns, p.default_column, p.start, p.duration, p.period_type, p.period, p.metadata);
    };
    ASSERT_EQ(header(*after), header(before));
  }
}

TEST(Pprof, MutatedBytesGiveAnErrorOrASoundProfile) {
  std::mt19937 random(1);
  int accepted = 0;
  int refused = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const std::string original = gunzip(encode_pprof(random_profile(seed)), SIZE_MAX).value();
    for (int round = 0; round < 100; ++round) {
      std::string bytes = original;
      bytes[random() % bytes.size()] = static_cast<char>(random());
      if (round % 3 == 0) bytes.erase(random() % bytes.size(), random() % 4);
      const Result<Profile> profile = decode_pprof(bytes);
      ++(profile ? accepted : refused);
      if (!profile) continue;
      ProfileMerger merger;
      merger.add(*profile);
      const Result<Profile> again = decode_pprof(encode_pprof(std::move(merger).finish()));
      ASSERT_OK(again);
      ASSERT_EQ(again->values.size(), describe(*again, true).size() * again->columns.size());
    }
  }
  EXPECT_GT(accepted, 400);
  EXPECT_GT(refused, 400);
}

TEST(Pprof, EveryTruncatedFileIsAnError) {
  const std::string bytes = encode_pprof(random_profile(3));
  for (size_t size = 2; size < bytes.size(); ++size)
    ASSERT_THAT(error_of(bytes.substr(0, size)), HasSubstr("truncated"));
}

TEST(Pprof, AFlippedBitInAFileIsAnError) {
  std::string bytes = encode_pprof(random_profile(3));
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_THAT(error_of(bytes), HasSubstr("gzip data is"));
}

TEST(Pprof, ReadsAnyIdsUnpackedFieldsUnknownFieldsAndAnyOrder) {
  const std::string sample = nested(2, numbers({{1, UINT64_MAX}, {2, 42}, {1, 70}, {99, 1}}));
  const std::string locations = nested(4, numbers({{1, 70}}) + nested(4, numbers({{1, 900}}))) +
                                nested(4, numbers({{1, UINT64_MAX}}) + nested(4, numbers({{1, 5}})));
  const std::string functions = nested(5, numbers({{1, 900}, {2, 3}})) + nested(5, numbers({{1, 5}, {2, 4}}));
  const Result<Profile> profile =
      decode_pprof(sample + locations + nested(77, "new") + functions + preamble());
  ASSERT_OK(profile);
  EXPECT_THAT(describe(*profile), ElementsAre("main;f [42]"));
  EXPECT_EQ(profile->metadata, Metadata());
}

TEST(Pprof, SamplesWhoseLabelsStartAlikeKeepTheirOwn) {
  const std::string a = nested(3, numbers({{1, 3}, {2, 1}}));
  const std::string b = nested(3, numbers({{1, 4}, {2, 2}}));
  const auto time = [](uint64_t second) { return nested(3, numbers({{1, 5}, {3, second}})); };
  std::string bytes = preamble() + nested(6, "time");
  uint64_t value = 0;
  for (const std::string& labels : {a, a + b, a + time(7), time(7) + b, time(7) + b + a, a + time(8) + b,
                                    a + time(8) + b, std::string()}) {
    bytes += nested(2, numbers({{2, ++value}}) + labels);
  }
  EXPECT_THAT(describe(decode_pprof_as_written(bytes).value_or(Profile()).value()),
              ElementsAre(" [1] main=cpu", " [2] f=ns main=cpu", " [3] main=cpu time=7", " [4] f=ns time=7",
                          " [5] f=ns main=cpu time=7", " [6] f=ns main=cpu time=8",
                          " [7] f=ns main=cpu time=8", " [8]"));
}

TEST(Pprof, GzipMembersAddUp) {
  const std::string sample = nested(2, numbers({{2, 21}}));
  const Result<Profile> profile = decode_pprof(gzip(preamble() + sample) + gzip("") + gzip(sample));
  ASSERT_OK(profile);
  EXPECT_THAT(profile->values, ElementsAre(42));
}

TEST(Pprof, SaysWhatIsWrongWithABadFile) {
  EXPECT_THAT(error_of(""), HasSubstr("empty"));
  EXPECT_THAT(error_of("main;f 12\nmain;g 3\n"), HasSubstr("not a valid pprof profile"));
  EXPECT_THAT(error_of(gzip("{\"json\": true}")), HasSubstr("not a valid pprof profile"));
  EXPECT_THAT(error_of(nested(6, "")), HasSubstr("no columns"));
  EXPECT_THAT(error_of(preamble() + nested(2, numbers({{1, 8}, {2, 1}}))),
              HasSubstr("location 8 is used but not"));
  EXPECT_THAT(error_of(preamble() + nested(2, numbers({{2, 1}, {2, 1}}))),
              HasSubstr("2 values for 1 columns"));
  EXPECT_THAT(error_of(preamble() + nested(5, numbers({{1, 1}, {2, 5}}))),
              HasSubstr("string 5 is used but not"));
  EXPECT_THAT(error_of(preamble() + nested(5, numbers({{1, 1}})) + nested(5, numbers({{1, 1}}))),
              HasSubstr("twice"));
  EXPECT_THAT(error_of(preamble() + numbers({{9, INT64_MAX}, {10, 1}})), HasSubstr("out of range"));
  const std::string whole = encode_pprof(Sketch().add("f", {1}).profile());
  EXPECT_THAT(error_of(whole + whole), HasSubstr("several profiles"));
}

TEST(Pprof, ANewerFormatVersionAsksForAnUpgrade) {
  const auto with_comment = [](const std::string& text) {
    return preamble() + nested(6, text) + numbers({{13, 5}});
  };
  EXPECT_THAT(error_of(with_comment("wick.format=2")),
              testing::AllOf(HasSubstr("version 2"), HasSubstr("upgrade")));
  EXPECT_EQ(error_of(with_comment("wick.format=1")), "no error");
  EXPECT_EQ(error_of(with_comment("wick.future_key=1")), "no error");
  EXPECT_THAT(error_of(with_comment("wick.lost=many")), HasSubstr("wick.lost=many"));
}

TEST(Pprof, RefusesAStackBeyondTheLimit) {
  const auto with_depth = [](size_t depth) {
    return preamble() + nested(4, numbers({{1, 1}})) +
           nested(2, nested(1, std::string(depth, 1)) + numbers({{2, 1}}));
  };
  EXPECT_EQ(error_of(with_depth(pprof_limits::kLocationsPerStack)), "no error");
  EXPECT_THAT(error_of(with_depth(pprof_limits::kLocationsPerStack + 1)), HasSubstr("limit of 65536 frames"));
}

TEST(Pprof, RefusesAGzipBomb) {
  const std::string mebibyte = gzip(std::string(1 << 20, 0));
  std::string bomb;
  for (int i = 0; i < 4096; ++i) bomb += mebibyte;
  EXPECT_THAT(error_of(bomb), HasSubstr("more than the limit of 536870912 bytes"));
}

TEST(Pprof, LeavesOutWhatNoSampleUses) {
  Sketch sketch;
  Profile& profile = sketch.add("kept", {1}).add("secret!dropped", {1}, "cmdline=secret").profile();
  profile.samples.pop_back();
  profile.values.pop_back();
  EXPECT_THAT(gunzip(encode_pprof(profile), SIZE_MAX).value(),
              testing::AllOf(HasSubstr("kept"), Not(HasSubstr("dropped")), Not(HasSubstr("secret"))));
}

// Each stack comes back seconds later, far outside the 32 KiB in which deflate could find it unsorted.
// A minute of one busy thread at 99 Hz, in 800 places of which a few are hot, with a stall every two seconds.
TEST(Pprof, ASteadyServiceTakesAtMostEightBytesASample) {
  constexpr int kSamples = 60 * 99;
  constexpr int64_t kStart = 1'767'225'600;
  const std::string labels =
      "comm=app thread=app pid=4711 tid=4711 exe=/bin/app cgroup=/app.service unit=app";
  std::mt19937 random(1);
  Sketch sketch({"cpu", "samples", "blocked", "runqueue", "wakeup"}, kStart);
  for (int64_t i = 0; i < kSamples; ++i) {
    const auto place = random() % (1 + random() % (1 + random() % 800));
    const int64_t slot = kStart * 1000 + i * 100 / 99 * 10;
    sketch.add(
        fmt::format("start;main;serve;handle{};step{};work{}:{}", place % 3, place % 12, place % 60, place),
        {10'101'010, 1, 0, 0, 0}, fmt::format("{} ms={}-{}", labels, slot, slot + 10));
    if (i % 198 != 0) continue;
    const auto length = static_cast<int64_t>(50'000'000 + random() % 100'000'000);
    sketch.add("start;main;serve;sync", {0, 0, length, 0, 0},
               fmt::format("{} stall=blocked ms={}-{}", labels, slot + 3, slot + 3 + length / 1'000'000));
  }
  const std::string bytes = encode_pprof(sketch.profile());
  EXPECT_LE(bytes.size(), 8 * kSamples);
  EXPECT_EQ(decode_pprof(bytes).value().samples.size(), kSamples + 30);
}

TEST(Pprof, ADeepStackSeenAgainCostsFewBytes) {
  std::mt19937 random(1);
  std::vector<std::string> stacks(1000);
  for (std::string& stack : stacks) {
    for (int depth = 0; depth < 30; ++depth) stack += fmt::format("f{};", random() % 300);
  }
  Sketch sketch({"cpu", "samples"});
  const int samples = 12000;
  for (int i = 0; i < samples; ++i) {
    sketch.add(stacks[random() % stacks.size()], {10101010, 1},
               fmt::format("comm=app pid=7 time={}", 1767225600 + i / 200));
  }
  EXPECT_LT(encode_pprof(sketch.profile()).size(), 9 * samples);
}

}  // namespace
}  // namespace wick::test
