// Which code `wick annotate` shows, and what it puts on each line and instruction.
#include <fmt/core.h>

#include <numeric>

#include "symbolizer/symbols/kernel_symbols.h"
#include "tests/analysis/code/fixture.h"

namespace wick::test {
namespace {

using testing::AllOf;
using testing::Contains;
using Annotate = CodeTest;

int64_t sum_of(const json& rows, const std::string& field) {
  const std::vector<int64_t> values = column<int64_t>(rows, field);
  return std::reduce(values.begin(), values.end());
}

json line_with(const json& annotation, const std::string& text) {
  for (const json& line : annotation["lines"]) {
    if (line["text"].is_string() && line["text"].get<std::string>().find(text) != std::string::npos)
      return line;
  }
  ADD_FAILURE() << "no line has " << text << " in " << annotation["lines"];
  return {};
}

// An address inside the first call of a function, as a profiler stores it.
uint64_t call_in(PlantedProfile& planted, const std::string& symbol) {
  for (const auto& [address, text] : planted.instructions(symbol)) {
    if (text.starts_with("call") || text.starts_with("bl\t")) return address + 3;
  }
  ADD_FAILURE() << symbol << " calls nothing";
  return 0;
}

TEST_F(Annotate, PutsAnyMetricOnLinesAndCalls) {
  PlantedProfile planted(built("gcc"));
  const uint64_t call = call_in(planted, "main");
  save(planted.add({planted.labels["chain"], call}, 90)
           .add({planted.labels["main"]}, 10)
           .add({planted.labels["adds"]}, 100));

  const json found = annotate("main");
  EXPECT_EQ(found["total"], 200);
  EXPECT_EQ(found["function"],
            json({{"name", "main"}, {"self", 10}, {"inlined", 0}, {"callees", 90}, {"total", 100}}));
  const json instruction = row_with(found["instructions"], "callees", 90);
  EXPECT_EQ(instruction["address"], call - 3);
  EXPECT_EQ(instruction["callee"], "chain");
  EXPECT_EQ(instruction["file"], program_source("kernels.c"));
  EXPECT_EQ(instruction["line"], line_with(found, "call of chain")["line"]);
  EXPECT_EQ(line_with(found, "call of chain")["callees"], 90);
  EXPECT_EQ(sum_of(annotate("main", {"--metric", "cpu"})["instructions"], "self"), 20);
  EXPECT_EQ(warnings_, "");
}

TEST_F(Annotate, CountsRecursionOnce) {
  PlantedProfile planted(built("gcc"));
  const uint64_t call = call_in(planted, "recurse");
  save(planted.add({planted.labels["recurse"], call, call, call}, 7));
  const json found = annotate("recurse");
  EXPECT_EQ(found["function"]["total"], 7);
  EXPECT_EQ(row_with(found["instructions"], "address", call - 3)["callees"], 7);
}

TEST_F(Annotate, ShowsAnInlinedFunctionInEachHostAndNoneOfTheirOwnCode) {
  PlantedProfile planted(built("gcc"));
  const size_t all = planted.cover("first_host", 1).size() + planted.cover("second_host", 10).size();
  save(planted);
  const json found = annotate("mix");
  EXPECT_THAT(column<std::string>(found["copies"], "inlined_into"), ElementsAre("second_host", "first_host"));
  EXPECT_LT(found["instructions"].size(), all);
  const json top = json::parse(wick({"top", "--json"}).out)["rows"];
  EXPECT_EQ(sum_of(found["instructions"], "self"), row_with(top, "name", "mix")["self"]);
  EXPECT_EQ(line_with(found, "Word mix")["self"], row_with(top, "name", "mix")["self"]);

  const json host = annotate("second_host")["function"];
  EXPECT_EQ(host["self"].get<int>() - host["inlined"].get<int>(),
            row_with(top, "name", "second_host")["self"]);
}

TEST_F(Annotate, FindsInlinedCallsInSplitDwarf) {
  const auto inlined_calls = [this](const std::string& program) {
    PlantedProfile planted(built(program));
    save(planted.add({planted.labels["first_host"]}, 1));
    return column<json>(annotate("first_host")["instructions"], "inlined");
  };
  const std::vector<json> expected = inlined_calls("gcc");
  ASSERT_THAT(expected, Contains(testing::Ne(json::array())));
  EXPECT_EQ(inlined_calls("gcc_split"), expected);
}

TEST_F(Annotate, JoinsAColdPieceToItsFunction) {
  PlantedProfile planted(built("gcc"));
  if (!planted.labels.contains("split.cold")) GTEST_SKIP() << "gcc splits functions only on x86-64";
  save(planted.add({planted.labels["split.cold"]}, 5));
  const json found = annotate("split");
  EXPECT_THAT(column<std::string>(found["copies"], "symbol"), ElementsAre("split"));
  EXPECT_EQ(found["instructions"][0]["address"], planted.labels["split"]);
  const json cold = row_with(found["blocks"], "start", planted.labels["split.cold"]);
  EXPECT_EQ(cold["self"], 5);
  EXPECT_EQ(cold["cold"], true);
  EXPECT_THAT(found["blocks"][0]["successors"], Contains(cold["id"]));
}

TEST_F(Annotate, ShowsAFunctionInEachModuleAndArchitecture) {
  PlantedProfile planted(built("clang_x86_64"));
  planted.add({planted.labels["chain"]}, 1).use(built("clang_arm64"));
  save(planted.add({planted.labels["chain"]}, 2));
  const json found = annotate("chain");
  EXPECT_THAT(column<std::string>(found["copies"], "architecture"), ElementsAre("arm64", "x86-64"));
  EXPECT_THAT(column<int>(found["loops"], "copy"), ElementsAre(0, 1));
  EXPECT_EQ(sum_of(found["lines"], "self"), 3);
}

TEST_F(Annotate, FindsAStrippedFunctionByAnyOfItsAddresses) {
  const std::map<uint64_t, std::string> code =
      PlantedProfile(built("gcc_fixed_address")).instructions("chain");
  output_of({"strip", "-o", folder_ / "bare", built("gcc_fixed_address")});
  PlantedProfile planted(folder_ / "bare");
  save(planted.add({code.begin()->first}, 3)
           .add({std::next(code.begin(), 4)->first}, 4)
           .add({code.rbegin()->first + 64}, 1));
  const std::string name = json::parse(wick({"top", "--json"}).out)["rows"][0]["name"];
  ASSERT_THAT(name, HasSubstr("bare+0x"));
  const json found = annotate(name);
  EXPECT_EQ(found["instructions"][0]["address"], code.begin()->first);
  EXPECT_EQ(sum_of(found["instructions"], "self"), 7);
  EXPECT_EQ(found["loops"].size(), 1);
}

TEST_F(Annotate, ShowsAKernelFunctionFromItsVmlinuxOrSaysWhyNot) {
  PlantedProfile planted(built("gcc"));
  const uint64_t text = raw(ElfFile::open(open_file(built("gcc")).value())->section(".text")->address);
  Profile& profile = planted.add({planted.labels["chain"]}, 1).profile();
  profile.mappings[0] = {planted.string("[kernel]"), 0, 0xffffffff80000000, UINT64_MAX};
  profile.locations[0].address += kKernelLinkAddress - text;
  profile.locations[0].lines[0].line = profile.functions[0].file = 0;
  profile.metadata.kernel = "6.1.0-test";
  save(planted);
  EXPECT_THAT(wick({"annotate", "chain"}).out, HasSubstr("[kernel]+0x"));
  EXPECT_TRUE(annotate("chain")["instructions"].empty());
  EXPECT_THAT(warnings_, HasSubstr("vmlinux of Linux 6.1.0-test, which is missing"));

  std::filesystem::copy(built("gcc"), folder_ / "vmlinux");
  const json found = annotate("chain");
  EXPECT_EQ(row_with(found["instructions"], "self", 1)["address"], planted.labels["chain"]);
  EXPECT_EQ(sum_of(found["lines"], "self"), 1);

  profile.metadata.kernel = "6.1.0";
  save(planted);
  EXPECT_TRUE(annotate("chain")["instructions"].empty());
  EXPECT_THAT(warnings_, HasSubstr("another kernel release"));
}

TEST_F(Annotate, SuggestsNearNames) {
  PlantedProfile planted(built("gcc"));
  save(planted.add({planted.labels["division"]}, 1));
  const Outcome outcome = wick({"annotate", "divison"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("did you mean"), HasSubstr("division")));
  EXPECT_THAT(wick({"annotate", "other+0x10"}).err,
              HasSubstr("no selected sample is in the module \"other\""));
  EXPECT_THAT(wick({"annotate", "gcc+0x1"}).err,
              HasSubstr("no selected sample is in the function at gcc+0x1"));
}

TEST_F(Annotate, OpensAtWhatIsHotAndFoldsTheRest) {
  std::string source = "void work(volatile int* x) {\n";
  for (int i = 0; i < 100; ++i) source += fmt::format("  x[{}] = {};  // number {}.\n", i, i, i);
  PlantedProfile planted(compile(source + "}\n"));
  const std::map<uint64_t, std::string> code = planted.instructions("work");
  save(planted.add({std::next(code.begin(), 50)->first}, 1));
  const std::string hot = row_with(annotate("work")["lines"], "self", 1)["text"];

  const std::string text = wick({"annotate", "work"}).out;
  EXPECT_THAT(text.substr(0, text.find("Source")), HasSubstr(hot.substr(2)));
  EXPECT_THAT(text, AllOf(HasSubstr(" lines\n"), HasSubstr(" instructions\n"), Not(HasSubstr("number 99.")),
                          Not(HasSubstr("\x1b"))));
  EXPECT_THAT(text, AllOf(HasSubstr("estimates"), HasSubstr("skid")));
  EXPECT_THAT(wick({"annotate", "work", "--all"}).out, AllOf(HasSubstr("number 99."), Not(HasSubstr("..."))));
}

TEST_F(Annotate, MakesSourceAndNamesHarmless) {
  PlantedProfile planted(
      compile("\xef\xbb\xbfint work(int x) {\r\n\treturn x * x;  // \x1b[2J\xff\r\n}\r\n"));
  planted.cover("work");
  planted.profile().functions[0].name = planted.string("wo\x1b[1mrk");
  save(planted);
  const Outcome outcome = wick({"annotate", "wo\x1b[1mrk"});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("1  int work(int x) {\n"),
                                 HasSubstr("    return x * x;  // \\x1b[2J\xef\xbf\xbd\n"),
                                 HasSubstr("wo\\x1b[1mrk"), Not(HasSubstr("\x1b")), Not(HasSubstr("\r"))));
}

TEST_F(Annotate, ShowsLinesWithoutLlvmWhichNoOtherCommandLoads) {
  EXPECT_THAT(output_of({"ldd", build_path("bin/wick")}), Not(HasSubstr("LLVM")));
  PlantedProfile planted(built("gcc"));
  planted.cover("chain");
  save(planted);
  std::filesystem::create_directory(folder_ / "bin");
  std::filesystem::copy(build_path("bin/wick"), folder_ / "bin/wick");
  const Outcome outcome = run({folder_ / "bin/wick", "annotate", "chain", profile_});
  EXPECT_THAT(outcome.out, HasSubstr("hot line"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("cannot load the disassembler"), HasSubstr("keep lib/wick/")));
}

TEST_F(Annotate, FindsTheHotLoopOfARecording) {
  WICK_NEEDS_ROOT();
  profile_ = folder_ / "recorded.pb.gz";
  output_of({build_path("bin/wick"), "record", "-o", profile_, "--", built("gcc")});
  const json found = annotate("chain");
  ASSERT_EQ(found["loops"].size(), 1);
  EXPECT_GT(found["loops"][0]["self"], 0.9 * found["function"]["self"].get<double>());
  EXPECT_EQ(line_with(found, "hot line")["self"], found["loops"][0]["self"]);
  EXPECT_EQ(row_with(annotate("main")["instructions"], "callees", found["function"]["total"])["callee"],
            "chain");
}

TEST_F(Annotate, WorksOnGosOwnProfiles) {
  output_of({"go", "build", "-o", folder_ / "busy", program_source("busy.go")});
  profile_ = folder_.write("go.pb.gz", output_of({folder_ / "busy"}));
  const json found = annotate("work");
  const json top = row_with(json::parse(wick({"top", "--json"}).out)["rows"], "name", "main.work");
  EXPECT_EQ(sum_of(found["instructions"], "self"), top["self"]);
  EXPECT_EQ(sum_of(found["lines"], "self"), top["self"]);
  EXPECT_EQ(line_with(found, "hot line")["file"], program_source("busy.go"));
  EXPECT_EQ(found["loops"].size(), 1);

  // The call that grows the stack jumps back to the entry, and is no loop.
  const json caller = annotate("main.main");
  EXPECT_THAT(column<uint64_t>(caller["loops"], "header"),
              Not(Contains(caller["instructions"][0]["address"])));
  EXPECT_EQ(line_with(caller, "x = work(x)")["callees"], top["total"]);
}

}  // namespace
}  // namespace wick::test
