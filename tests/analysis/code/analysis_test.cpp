// Blocks, loops, estimates and advice, against kernels whose structure is known and against llvm-mca.
#include <fmt/core.h>

#include "tests/analysis/code/fixture.h"

namespace wick::test {
namespace {

using testing::Contains;
using testing::IsEmpty;

// By the name of the region, which is empty if none is marked.
std::map<std::string, double> llvm_mca(const std::string& architecture, const std::string& cpu,
                                       const std::string& assembly) {
  constexpr int kIterations = 1000;
  const json report =
      json::parse(output_of({"llvm-mca-19", "-json", "-all-views=0", "-summary-view", "-mcpu=" + cpu,
                             architecture == "arm64" ? "-mtriple=aarch64" : "-mtriple=x86_64",
                             fmt::format("-iterations={}", kIterations)},
                            assembly));
  std::map<std::string, double> cycles;
  for (const json& region : report.at("CodeRegions"))
    cycles[region.at("Name")] = region.at("SummaryView").at("TotalCycles").get<double>() / kIterations;
  return cycles;
}

void expect_within_a_tenth(const json& loop, double peer, const std::string& what) {
  const double cycles = loop.at("cycles_per_iteration");
  fmt::print("{}: {:.2f} cycles an iteration, llvm-mca {:.2f}\n", what, cycles, peer);
  EXPECT_NEAR(cycles, peer, peer / 10) << what;
}

std::vector<std::string> advice_of(const json& annotation) {
  return column<std::string>(annotation.at("advice"), "kind");
}

class WrittenKernels : public CodeTest,
                       public testing::WithParamInterface<std::pair<std::string, std::string>> {
 protected:
  WrittenKernels() {
    for (const char* hot :
         {"chain_loop", "division_loop", "adds_loop", "nested_inner", "table_loop", "table_hot"})
      planted_.add({planted_.labels.at(hot)}, 10);
    save(planted_);
  }

  json analyse(const std::string& kernel) { return annotate(kernel, {"--mcpu", GetParam().second}); }

  // Without the kernel's name, which alone is "entry".
  std::string label_at(uint64_t address) {
    for (const auto& [name, at] : planted_.labels) {
      if (at == address && !name.starts_with('$'))
        return name.find('_') == std::string::npos ? "entry" : name.substr(name.find('_') + 1);
    }
    return "?";
  }

  // Each block with its successors, and each loop with its depth and blocks.
  std::vector<std::string> structure(const std::string& kernel) {
    const json found = analyse(kernel);
    const auto labels = [&](const json& ids) {
      std::string text;
      for (const size_t id : ids) text += " " + label_at(found["blocks"][id]["start"]);
      return text;
    };
    std::vector<std::string> lines;
    for (const json& block : found["blocks"])
      lines.push_back(label_at(block["start"]) + " >" + labels(block["successors"]));
    for (const json& loop : found["loops"])
      lines.push_back(fmt::format("{} {}:{}", loop["depth"].get<int>(), label_at(loop["header"]),
                                  labels(loop["blocks"])));
    return lines;
  }

  PlantedProfile planted_{built(GetParam().first)};
};

TEST_P(WrittenKernels, HaveTheRightBlocksAndLoops) {
  for (const char* kernel : {"chain", "division", "adds"})
    EXPECT_THAT(structure(kernel), ElementsAre("entry > loop", "loop > loop end", "end >", "1 loop: loop"));
  EXPECT_THAT(structure("nested"),
              ElementsAre("entry > outer", "outer > inner", "inner > inner next", "next > outer end", "end >",
                          "1 outer: outer inner next", "2 inner: inner"));
  EXPECT_THAT(structure("table"), ElementsAre("entry > loop", "loop > next jump", "jump > hot second third",
                                              "hot > next", "next > loop end", "end >", "second > third",
                                              "third > next", "1 loop: loop jump hot next second third"));
}

TEST_P(WrittenKernels, TakeWithinATenthOfTheCyclesThatLlvmMcaGives) {
  const auto& [architecture, cpu] = GetParam();
  const std::map<std::string, double> peer =
      llvm_mca(architecture, cpu, read_file(program_source(architecture + ".s"), 1 << 20).value());
  ASSERT_EQ(peer.size(), 6);
  for (const auto& [header, cycles] : peer) {
    const json loops = analyse(header.substr(0, header.find('_')))["loops"];
    expect_within_a_tenth(row_with(loops, "header", planted_.labels.at(header)), cycles, cpu + " " + header);
  }
}

INSTANTIATE_TEST_SUITE_P(
    , WrittenKernels,
    testing::ValuesIn(std::vector<WrittenKernels::ParamType>{
        {"x86_64", "skylake"}, {"x86_64", "znver3"}, {"arm64", "neoverse-n1"}, {"arm64", "cortex-a55"}}),
    [](const auto& test) { return test.param.first + "_" + std::to_string(test.index); });

class CompiledKernels : public CodeTest, public testing::WithParamInterface<std::string> {
 protected:
  PlantedProfile planted_{built(GetParam())};
};

TEST_P(CompiledKernels, HaveTheirLoopsAndTheCyclesThatLlvmMcaGives) {
  const std::map<std::string, std::vector<int>> depths = {
      {"chain", {1}}, {"division", {1}}, {"adds", {1}}, {"nested", {1, 2}}, {"table", {1}}};
  for (const auto& [kernel, expected] : depths) {
    const std::map<uint64_t, std::string> code = planted_.cover(kernel);
    save(planted_);
    const json found = annotate(kernel);
    EXPECT_EQ(column<int>(found["loops"], "depth"), expected) << kernel;
    for (const json& loop : found["loops"]) {
      std::string assembly;
      for (const size_t id : loop["path"]) {
        const json& block = found["blocks"][id];
        for (auto at = code.find(block["start"]); at != code.lower_bound(block["end"]); ++at) {
          // A target is written as "0x1139 <name>", and llvm-mca wants a label.
          const std::string& text = at->second;
          const size_t name = text.find(" <");
          const bool is_target = name != std::string::npos && text.find("# ") == std::string::npos;
          assembly += (is_target ? text.substr(0, text.rfind("0x", name)) + "target" : text) + "\n";
        }
      }
      const json& copy = found["copies"][0];
      expect_within_a_tenth(loop, llvm_mca(copy["architecture"], copy["cpu"], assembly).at(""),
                            GetParam() + " " + kernel);
    }
  }
}

TEST_P(CompiledKernels, HaveEveryCaseOfTheirJumpTables) {
  for (const auto& [kernel, cases] : {std::pair("table", 12U), {"threaded", 3U}}) {
    planted_.cover(kernel);
    save(planted_);
    const json found = annotate(kernel);
    std::set<size_t> sizes;
    for (const json& instruction : found["instructions"]) {
      if (instruction.contains("jump_table")) sizes.insert(instruction["jump_table"].size());
    }
    EXPECT_THAT(sizes, ElementsAre(cases)) << kernel;
    EXPECT_THAT(column<int>(found["loops"], "depth"), ElementsAre(1)) << kernel;
  }
}

INSTANTIATE_TEST_SUITE_P(, CompiledKernels,
                         testing::Values("gcc", "gcc_unoptimised", "gcc_fixed_address", "clang_x86_64",
                                         "clang_arm64"),
                         [](const auto& test) { return test.param; });

using Analysis = CodeTest;

TEST_F(Analysis, FindsWhatEachInstructionWaitsFor) {
  PlantedProfile planted(built("x86_64"));
  save(planted.add({planted.labels["chain_loop"]}, 1));
  const json found = annotate("chain", {"--mcpu", "skylake"});
  const json& code = found["instructions"];
  const std::vector<uint64_t> at = column<uint64_t>(code, "address");
  ASSERT_EQ(at.size(), 6);  // mov, then imul, add, dec and jne, then ret.
  EXPECT_EQ(code[1]["depends_on"], json({at[0], at[2]}));
  EXPECT_EQ(code[2]["depends_on"], json::array({at[1]}));
  EXPECT_EQ(code[3]["depends_on"], json::array({at[3]}));
  EXPECT_EQ(code[4]["depends_on"], json::array({at[3]}));
  EXPECT_EQ(code[4]["branch_target"], at[1]);
  EXPECT_THAT(column<bool>(code, "is_branch_target"), ElementsAre(false, true, false, false, false, false));
  // Intel documents 3 cycles for imul and 1 for add.
  EXPECT_THAT(column<double>(code, "stall_cycles"), ElementsAre(0, 2, 0, 0, 0, 0));
  EXPECT_EQ(found["loops"][0]["chain"], json({at[1], at[2]}));
  EXPECT_EQ(found["loops"][0]["chain_cycles"], 4);
}

TEST_F(Analysis, NamesWhatLimitsEachKernel) {
  for (const auto& [file, cpu] : {std::pair("clang_x86_64", "skylake"), {"clang_arm64", "neoverse-n1"}}) {
    SCOPED_TRACE(file);
    PlantedProfile planted(built(file));
    for (const char* kernel : {"chain", "division", "adds", "nested", "locked"}) planted.cover(kernel);
    save(planted);
    for (const auto& [kernel, limit] : {std::pair("chain", "dependency_chain"),
                                        {"division", "division"},
                                        {"adds", "port"},
                                        {"locked", "locked"}}) {
      const json found = annotate(kernel, {"--mcpu", cpu});
      EXPECT_EQ(found["loops"][0]["bottleneck"], limit);
      EXPECT_THAT(advice_of(found), ElementsAre(limit));
    }
    EXPECT_THAT(advice_of(annotate("nested", {"--mcpu", cpu})), Contains("scalar"));
  }
}

TEST_F(Analysis, GivesAdviceOnceForCopiesOfABinary) {
  const TempDir folder;
  PlantedProfile planted(built("x86_64"));
  planted.add({planted.labels["division_loop"]}, 1);
  planted.use(folder.write("copy", read_file(built("x86_64"), 1 << 24).value()));
  planted.add({planted.labels["division_loop"]}, 1);
  save(planted);
  ASSERT_EQ(annotate("division")["copies"].size(), 2);
  const std::string text = wick({"annotate", "division"}).out;
  const size_t first = text.find("\n  - ");
  ASSERT_NE(first, std::string::npos) << text;
  EXPECT_EQ(text.find("\n  - ", first + 1), std::string::npos) << text;
}

TEST_F(Analysis, AdvisesOnlyWhereTheSamplesAre) {
  PlantedProfile planted(built("x86_64"));
  save(planted.add({planted.labels["division"]}, 100).add({planted.labels["division_loop"]}, 1));
  EXPECT_THAT(advice_of(annotate("division")), IsEmpty());
}

TEST_F(Analysis, DoesNotCallVectorCodeScalar) {
  for (const bool is_vectorised : {false, true}) {
    PlantedProfile planted(compile("void scale(float* x) { for (int i = 0; i < 4096; i++) x[i] *= 3; }",
                                   {is_vectorised ? "-ftree-vectorize" : "-fno-tree-vectorize"}));
    planted.cover("scale");
    save(planted);
    EXPECT_EQ(std::ranges::count(advice_of(annotate("scale")), "scalar"), is_vectorised ? 0 : 1);
  }
}

TEST_F(Analysis, FollowsTheSamplesThroughALoop) {
  PlantedProfile planted(built("x86_64"));
  save(planted.add({planted.labels["table_third"]}, 10));
  const json found = annotate("table");
  std::vector<uint64_t> path;
  for (const size_t id : found["loops"][0]["path"]) path.push_back(found["blocks"][id]["start"]);
  EXPECT_THAT(path, ElementsAre(planted.labels["table_loop"], planted.labels["table_jump"],
                                planted.labels["table_third"], planted.labels["table_next"]));
}

TEST_F(Analysis, UsesTheModelOfTheRecordedCpuUnlessToldOtherwise) {
  for (const auto& [file, recorded, model] :
       {std::tuple("x86_64", "Xeon [GenuineIntel family 6 model 143]", "sapphirerapids"),
        {"x86_64", "EPYC [AuthenticAMD family 25 model 1]", "znver3"},
        {"x86_64", "EPYC [AuthenticAMD family 25 model 17]", "znver4"},
        {"arm64", "[implementer 0x41 part 0xd4f]", "neoverse-v2"}}) {
    PlantedProfile planted(built(file));
    planted.profile().metadata.cpu_model = recorded;
    save(planted.add({planted.labels["chain"]}, 1));
    const json copy = annotate("chain")["copies"][0];
    EXPECT_EQ(copy["cpu"], model);
    EXPECT_EQ(copy["cpu_from"], "recorded");
  }
  EXPECT_EQ(annotate("chain", {"--mcpu", "cortex-a72"})["copies"][0]["cpu"], "cortex-a72");
  const Outcome wrong = wick({"annotate", "chain", "--mcpu", "skylake"});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.err, testing::AllOf(HasSubstr("no model of an arm64 CPU called \"skylake\""),
                                        HasSubstr("neoverse-n1")));
}

}  // namespace
}  // namespace wick::test
