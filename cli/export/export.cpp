// `wick export`: one merged profile, for other tools.
#include <nlohmann/json.hpp>

#include "cli/common/input_arguments.h"
#include "cli/export/formats.h"
#include "profile/metric.h"
#include "profile/pprof/pprof.h"
#include "profile/schema.h"

namespace wick {
namespace {

struct ExportArguments : InputArguments {
  std::string output;
  std::string format = "pprof";
  std::string binary;

  [[nodiscard]] bool is_pprof() const { return format == "pprof" || format == "go-pgo"; }
  [[nodiscard]] OutputKind kind() const { return is_pprof() ? OutputKind::kProfile : OutputKind::kOther; }

  Result<> parse(const Daemons& daemons) {
    WICK_CHECK(check_output(output, kind()));
    WICK_CHECK(check_binary());
    WICK_CHECK(InputArguments::parse(daemons));
    return format == "llvm-sample" || format == "go-pgo" ? check_for_compiler() : Result<>();
  }

 private:
  [[nodiscard]] Result<> check_binary() const {
    if (format != "llvm-sample")
      return binary.empty() ? Result<>() : fail("--binary is only for --format llvm-sample");
    if (binary.empty()) {
      return fail("--format llvm-sample needs --binary",
                  "give it the program or library that was profiled, with its debug information");
    }
    return check_spares_profiles(output, kind(), {binary});
  }

  [[nodiscard]] Result<> check_for_compiler() const {
    if (!query.hide.empty() || input.query.frames != FrameLevel::kAll)
      return fail("--format " + format + " needs every frame", "leave out --hide and --frames");
    if (format == "go-pgo" && !query.metric.empty() && folded_metric(query.metric) != kColumns.cpu)
      return fail("Go's compiler takes only CPU time", "leave out --metric");
    return {};
  }
};

Exported render(const ExportArguments& given) {
  if (given.is_pprof()) {
    WICK_CHECK(check_not_terminal(given.output, "a pprof profile",
                                  "redirect it, give -o a file, or add --format folded"));
  }
  if (given.format == "folded") return export_folded(given.input);
  if (given.format == "speedscope") return export_speedscope(given.input);
  if (given.format == "firefox") return export_firefox(given.input);
  if (given.format == "llvm-sample") return export_llvm_sample(given.input, given.binary);
  if (given.format == "go-pgo") return export_go_pgo(given.input);
  const auto [header, merged] = WICK_TRY(read_merged(given.input));
  return Report<std::string>{header, encode_pprof(merged)};
}

// Reads all of its input before it writes, so the output may be one of the inputs.
Result<> run_export(const ExportArguments& given) {
  const auto [header, bytes] = WICK_TRY(render(given));
  WICK_CHECK(write_output(given.output, bytes, given.kind()));
  if (!given.json) return {};
  nlohmann::json fields = header_json(header);
  fields.update({{"file", given.output}, {"format", given.format}, {"bytes", bytes.size()}});
  return print_json(fields);
}

}  // namespace

Command export_command() {
  const auto given = std::make_shared<ExportArguments>();
  return {
      .name = "export",
      .description = "Merge profiles into one file for other tools",
      .options = given->after({
          output_option(given->output),
          {"--format",
           &given->format,
           "FORMAT",
           "The output format; llvm-sample and go-pgo are for optimising compilers",
           given->format,
           {"pprof", "folded", "speedscope", "firefox", "llvm-sample", "go-pgo"}},
          {"--binary", &given->binary, "FILE", "For llvm-sample: the program or library that was profiled"},
      }),
      .prepare = parse_then(given, run_export),
      .examples = {
          {"The last hour, for `go tool pprof`", "wick export --since 1h -o hour.pb.gz"},
          {"A service's threads and stalls, for the Firefox Profiler",
           "wick export --format firefox --comm api -o api.json"},
          {"For `clang -fprofile-sample-use`",
           "wick export --format llvm-sample --binary ./api --since 1h -o api.prof"},
          {"For `go build -pgo`", "wick export --format go-pgo --comm api --since 1h -o default.pgo"}}};
}

}  // namespace wick
