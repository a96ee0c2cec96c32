#include "analysis/code/cpu_model.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace wick {
namespace {

// LLVM names only the x86 CPU that it runs on, so the numbers of CPUID are looked up here.
std::string intel_family_6(int model) {
  static const std::vector<std::pair<const char*, std::vector<int>>> names = {
      {"nehalem", {26, 30, 31, 46}},
      {"westmere", {37, 44, 47}},
      {"sandybridge", {42, 45}},
      {"ivybridge", {58, 62}},
      {"haswell", {60, 63, 69, 70}},
      {"broadwell", {61, 71, 79, 86}},
      {"skylake", {78, 94, 142, 158, 165, 166}},
      {"skylake-avx512", {85}},
      {"icelake-client", {125, 126}},
      {"icelake-server", {106, 108}},
      {"tigerlake", {140, 141}},
      {"rocketlake", {167}},
      {"alderlake", {151, 154}},
      {"raptorlake", {183, 186, 191}},
      {"meteorlake", {170, 172}},
      {"arrowlake", {181, 197, 198}},
      {"lunarlake", {189}},
      {"pantherlake", {204}},
      {"sapphirerapids", {143}},
      {"emeraldrapids", {207}},
      {"graniterapids", {173, 174}},
      {"silvermont", {55, 74, 76, 77, 90, 93}},
      {"goldmont", {92, 95, 122}},
      {"tremont", {134, 138, 150, 156}},
      {"gracemont", {190}},
      {"sierraforest", {175, 182}},
      {"clearwaterforest", {221}},
  };
  for (const auto& [name, models] : names) {
    if (std::ranges::find(models, model) != models.end()) return name;
  }
  return {};
}

std::string amd(int family, int model) {
  const int series = model / 16;
  switch (family) {
    case 0x15:
      return "bdver2";
    case 0x16:
      return "btver2";
    case 0x17:
      return series < 3 ? "znver1" : "znver2";
    case 0x18:
      return "znver1";  // Hygon.
    case 0x19:
      return series == 1 || series >= 6 ? "znver4" : "znver3";
    case 0x1a:
      return "znver5";
    default:
      return {};
  }
}

std::string recorded_model(const Disassembler& disassembler, InstructionSet set, const std::string& text) {
  if (set == InstructionSet::kArm64) {
    std::string implementer;
    std::string part;
    if (!RE2::PartialMatch(text, R"(\[implementer (\w+) part (\w+))", &implementer, &part)) return {};
    const std::string name =
        disassembler.arm64_model(fmt::format("CPU implementer\t: {}\nCPU part\t: {}\n", implementer, part));
    return name == "generic" ? "" : name;
  }
  std::string vendor;
  int family = 0;
  int model = 0;
  if (!RE2::PartialMatch(text, R"(\[(\w+) family (\d+) model (\d+))", &vendor, &family, &model)) return {};
  if (vendor == "GenuineIntel") return family == 6 ? intel_family_6(model) : "";
  return amd(family, model);
}

}  // namespace

Result<CpuModel> choose_model(Disassembler& disassembler, InstructionSet set, const std::string& asked,
                              const std::string& recorded) {
  const std::string host = disassembler.host_model();
  if (!asked.empty()) {
    const std::string name = asked == "native" ? host : asked;
    if (disassembler.use_model(name)) return CpuModel{name, ModelOrigin::kAsked};
    return fail(fmt::format("there is no model of an {} CPU called {}", name_of(set), quote(name)),
                fmt::format("give --mcpu one of: {}", fmt::join(disassembler.models(), " ")));
  }
  if (const std::string name = recorded_model(disassembler, set, recorded); disassembler.use_model(name))
    return CpuModel{name, ModelOrigin::kRecorded};
  if (host != "generic" && disassembler.use_model(host)) return CpuModel{host, ModelOrigin::kThisMachine};
  CpuModel typical{set == InstructionSet::kX8664 ? "icelake-server" : "neoverse-n1"};
  disassembler.use_model(typical.name);
  return typical;
}

}  // namespace wick
