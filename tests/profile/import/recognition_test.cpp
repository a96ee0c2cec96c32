#include "profile/pprof/gzip.h"
#include "tests/profile/import/imported.h"

namespace wick::test {
namespace {

using namespace std::string_literals;

TEST(Recognition, OtherFormatsAreNamedWithTheirCommand) {
  const std::vector<std::array<std::string, 3>> cases{
      {"\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0"s, "legacy pprof CPU", "go tool pprof -proto"},
      {"heap profile: 1: 64 [1: 64] @ heap/1\n1: 64 [1: 64] @ 0x401000\n", "legacy pprof heap",
       "go tool pprof"},
      {"--- contentionz 1 ---\ncycles/second = 1\n5 1 @ 0x1\n", "legacy pprof", "go tool pprof"},
      {"heap_v2/524288\n  t*: 1: 64 [0: 0]\n", "jemalloc", "jeprof"},
      {"FLR\0\0\2\0\1"s, "JFR", "jfrconv"},
      {"version: 1\nevents: Ir\nfn=main\n16 20\n17 30\n18 2\n", "callgrind", "callgrind_annotate"},
      {R"({"$schema":"https://www.speedscope.app/file-format-schema.json"})", "speedscope", "jq"},
      {R"({"meta":{"stackwalk":1,"startTime":0},"threads":[{"samples":{}}]})", "Firefox", "Firefox Profiler"},
      {R"( [{"ph":"P","args":{"nodes":[{"callFrame":{}}],"timeDeltas":[]}}])", "Chrome trace", "jq"},
      {R"({"head":{"callFrame":{"functionName":"f"},"selfSize":0}})", "V8 heap profile", "jq"},
      {"cold:790:17\n 0: 175\n 0.2: 175\n", "LLVM sample", "-fprofile-sample-use"},
      {"go 1.23 trace\0\0\0"s, "Go execution trace", "go tool trace"},
      {"v8-version,11,3\n", "V8 log", "--prof-process"},
      {"v 10400 3\nx 4 /app\n", "heaptrack", "heaptrack_print"},
      {"\xfb\xa9\3\xfa", "cProfile", "flameprof"},
      {"gmon\1\0\0\0"s, "gprof", "gprof PROGRAM"},
      {"<?xml version=\"1.0\"?>\n<svg>", "SVG", "folded stacks"},
      {"\177ELF\2\1\1\0"s, "ELF", "wick record"},
      {"\xff\xfe"
       "a\0 \0001\0"s,
       "UTF-16", "iconv"},
  };
  for (const auto& [bytes, name, command] : cases) {
    EXPECT_THAT(refusal_of(bytes), AllOf(HasSubstr(name), HasSubstr(command)));
    EXPECT_THAT(refusal_of(gzip(bytes)), HasSubstr(name));
  }
}

TEST(Recognition, OtherTextIsNoProfile) {
  for (const char* text : {"hello", "\n\n", "# a comment\n", "int a;\nint f() { return a; }\n",
                           "Dear all,\nsee page 12\nand more.\n", "{\"a\": 1\n}"})
    EXPECT_THAT(refusal_of(text), HasSubstr("nor text in a format that Wick knows")) << text;
}

TEST(Recognition, AFoldedNameMayLookLikeAnotherFormat) {
  EXPECT_THAT(describe(imported("a;job 12 step: one 3\nadd 4\n")),
              UnorderedElementsAre("a;job 12 step: one [3]", "add [4]"));
  EXPECT_THAT(describe(imported("go 1.21;main 5\nevents: poll;g 3\n")),
              UnorderedElementsAre("go 1.21;main [5]", "events: poll;g [3]"));
}

TEST(Recognition, DamagedPprofIsLeftToItsOwnReader) {
  const std::string packed =
      encode_pprof(Sketch().add("main;f", {1}, "a=x\nevents:\t1\n b=\nPERFILE2\n").profile());
  const std::string plain = gunzip(packed, 1 << 20).value();
  for (const std::string& whole : {packed, plain}) {
    for (size_t size = 3; size <= whole.size(); ++size)
      EXPECT_FALSE(is_foreign(whole.substr(0, size))) << size;
  }
  for (size_t bit = 0; bit < plain.size() * 8; ++bit) {
    std::string flipped = plain;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    EXPECT_FALSE(is_foreign(flipped)) << bit;
  }
  EXPECT_FALSE(is_foreign(""));
}

TEST(Recognition, DamagedGzipIsTheReasonWhateverItHolds) {
  const std::string packed = gzip(repeated("some words\n", 20'000));
  EXPECT_THAT(refusal_of(packed.substr(0, packed.size() - 4)), HasSubstr("gzip data is truncated"));
  const std::string stacks = gzip(repeated("a;b 1\n", 20'000));
  EXPECT_THAT(refusal_of(stacks.substr(0, stacks.size() - 4)), HasSubstr("gzip data is truncated"));
}

TEST(Recognition, AGoDumpMayFollowALongLog) {
  for (const char* line : {"GET /items served\n", "GET /items status 200\n"}) {
    const std::string log = repeated(line, 5000) + "goroutine 1 [running]:\nmain.main()\n\t/a.go:3 +0x1\n";
    EXPECT_THAT(places_in(imported(log)), ElementsAre("main.main /a.go:3"));
    EXPECT_THAT(imported(gzip(log)).metadata.lost, ElementsAre(Pair("unreadable_lines", 5000)));
  }
}

TEST(Recognition, ALongFirstStackMayFollowOtherLines) {
  for (const char* first : {"# a comment\n", "a warning\n"})
    EXPECT_EQ(imported(first + repeated("function;", 10'000) + "f 1\n").stacks.at(0).size(), 10'001);
}

TEST(Recognition, PerfTextIsToldWhichFieldItLacks) {
  for (const char* text :
       {"p 26377 \n\t            117c hot (/app)\n\n", "p 26377 \n\t            117c hot\n\n",
        "       p 26384      557b1c839174 hot (/app)\n"})
    EXPECT_THAT(refusal_of(text), HasSubstr("without the field `time`")) << text;
}

}  // namespace
}  // namespace wick::test
