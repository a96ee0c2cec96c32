// LLVM's text format for sample profiles, which `clang -fprofile-sample-use` reads:
//
//   FUNCTION:TOTAL:ENTRIES
//    OFFSET[.DISCRIMINATOR]: RUNS [CALLEE:CALLS]...
//    OFFSET[.DISCRIMINATOR]: INLINED_FUNCTION:TOTAL
//     the lines of that function, indented by one more space
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <cmath>
#include <filesystem>

#include "analysis/code/line_counts.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/export/formats.h"

namespace wick {
namespace {

constexpr std::string_view kFlags = "-gline-tables-only -fdebug-info-for-profiling";
constexpr int64_t kFewSamples = 1000;

// Counts are whole numbers, to which clang adds 1. This keeps the ratios of small ones.
constexpr double kCountsPerRun = 10'000;
// clang cuts the weights of branches to 32 bits.
constexpr double kLargestCount = 1e9;

// The format has no escapes.
bool can_write(const std::string& name) {
  return !name.empty() && name == printable(name) && name.find_first_of(" :") == std::string::npos &&
         !absl::ascii_isdigit(name.front()) && !absl::StrContains("[#!", name.front());
}

double most_runs(const FunctionCounts& function) {
  double most = 0;
  for (const auto& [place, line] : function.lines) most = std::max(most, line.runs);
  for (const auto& [call, inlined] : function.inlined) most = std::max(most, most_runs(inlined));
  return most;
}

class SampleText {
 public:
  explicit SampleText(const LineCounts& counts) {
    for (const auto& [name, function] : counts.functions) {
      if (const double most = most_runs(function); most > 0) scale_ = std::min(scale_, kLargestCount / most);
    }
    for (const auto& [name, function] : counts.functions) {
      // clang takes a function that it finds without samples for cold, and one that is missing for unknown.
      if (function.instructions == 0 || !admit(name)) continue;
      text += fmt::format("{}:{}:{}\n", name, scaled(function.instructions), scaled(function.entries));
      add_body(function, 1);
    }
  }

  std::string text;
  std::set<std::string> refused_names;

 private:
  [[nodiscard]] int64_t scaled(double runs) const { return std::llround(runs * scale_); }

  bool admit(const std::string& name) {
    if (can_write(name)) return true;
    refused_names.insert(name);
    return false;
  }

  void begin_line(LinePlace place, size_t depth) {
    text.append(depth, ' ').append(std::to_string(place.offset));
    text += place.discriminator != 0 ? fmt::format(".{}: ", place.discriminator) : ": ";
  }

  void add_body(const FunctionCounts& function, size_t depth) {
    for (const auto& [place, line] : function.lines) {
      begin_line(place, depth);
      text += std::to_string(scaled(line.runs));
      for (const auto& [callee, calls] : line.callees) {
        if (scaled(calls) != 0 && admit(callee)) text += fmt::format(" {}:{}", callee, scaled(calls));
      }
      text += '\n';
    }
    for (const auto& [call, inlined] : function.inlined) {
      if (!admit(call.second)) continue;
      begin_line(call.first, depth);
      text += fmt::format("{}:{}\n", call.second, scaled(inlined.instructions));
      add_body(inlined, depth + 1);
    }
  }

  double scale_ = kCountsPerRun;
};

Result<std::unique_ptr<Binary>> open_binary(const std::string& path, FileSearch& search, Worker& worker) {
  const std::string fix = "give --binary the program or library that was profiled";
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::canonical(path, error);
  if (error) return fail_errno("cannot open " + printable(path), fix, error.value());
  if (::access(whole.c_str(), R_OK) != 0) return fail_errno("cannot open " + printable(path), fix);
  Result<std::unique_ptr<Binary>> binary = Binary::find(search, worker, {.path = whole}, {});
  if (!binary && is_withheld(binary.error())) return binary;
  // The search goes on to a file of that name in the working directory.
  if (!binary || (*binary)->file().origin != FileOrigin::kRecordedPath)
    return fail(printable(path) + " is not an ELF file with code", fix);
  if ((*binary)->build_id().empty()) {
    return fail(printable(path) + " has no build id, so nothing shows that it is what was profiled",
                "link it with -Wl,--build-id, and profile that build");
  }
  return binary;
}

Error explain_no_samples(const std::string& name, const Binary& binary, const BinarySamples& samples) {
  if (samples.other_builds.empty()) {
    return {fmt::format("no selected sample is in {}", name),
            "choose a time when it was busy with --since; `wick top --by module` lists what was sampled"};
  }
  const std::string& other = std::ranges::max_element(samples.other_builds, {}, [](const auto& build) {
                               return build.second;
                             })->first;
  return {fmt::format("{} is not the build that was profiled: it has the build id {}, and the profile has {}",
                      name, binary.build_id(), other.empty() ? "none" : printable(other)),
          "give --binary the file that ran, or profile this one"};
}

void warn_of_flaws(const Input& input, const std::string& name, const BinarySamples& samples,
                   const LineCounts& counts, const SampleText& written) {
  int64_t of_others = 0;
  for (const auto& [id, count] : samples.other_builds) of_others += std::min<int64_t>(count, INT32_MAX);
  if (of_others != 0)
    input.warn({fmt::format("left out {} in other builds of {}", counted(of_others, "sample"), name)});
  for (const auto& [why, count] : counts.left_out) {
    input.warn({fmt::format("left out {} of {} {}", std::max(std::llround(count), 1LL),
                            counted(samples.samples, "sample"), why)});
  }
  if (!written.refused_names.empty()) {
    input.warn({fmt::format("left out {} whose name the format cannot hold, such as {}",
                            counted(written.refused_names.size(), "function"),
                            quote(*written.refused_names.begin()))});
  }
  if (!counts.has_discriminators) {
    input.warn({fmt::format("{} has no discriminators, so the branches of one line share a count", name),
                fmt::format("build it with clang {}, and profile that build", kFlags)});
  }
  if (samples.samples < kFewSamples) {
    input.warn({fmt::format("with only {} in {}, clang may take hot code for cold",
                            counted(samples.samples, "sample"), name),
                "export a longer time with --since"});
  }
}

}  // namespace

Exported export_llvm_sample(const Input& input, const std::string& binary_path) {
  FileSearch search({});
  Worker worker(options_for_binaries());
  const std::unique_ptr<Binary> binary = WICK_TRY(open_binary(binary_path, search, worker));
  const std::string name = printable(binary_path);

  BinarySampler sampler(input.query.metric, binary->build_id(),
                        std::string(std::filesystem::path(binary->file().place).filename()));
  ReportHeader header =
      WICK_TRY(read_to_save(input, IfEmpty::kFail, std::bind_front(&BinarySampler::add, &sampler)));
  const BinarySamples samples = WICK_TRY(std::move(sampler).finish());
  if (samples.self.empty()) return Failure(explain_no_samples(name, *binary, samples));

  const LineCounts counts = WICK_TRY(count_lines(*binary, samples));
  for (const Error& problem : search.take_problems()) input.warn(problem);
  SampleText written(counts);
  if (written.text.empty() && written.refused_names.empty()) {
    return fail(
        fmt::format("the sampled functions of {} have no debug information with their first lines", name),
        fmt::format("give --binary the file from before it was stripped, or build it with clang {} and "
                    "profile that build",
                    kFlags));
  }
  warn_of_flaws(input, name, samples, counts, written);
  return Report<std::string>{std::move(header), std::move(written.text)};
}

}  // namespace wick
