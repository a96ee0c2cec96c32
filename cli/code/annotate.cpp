// `wick annotate`: one function's source and instructions, with the samples on them.
#include <nlohmann/json.hpp>

#include "analysis/code/annotation_report.h"
#include "cli/code/annotate_text.h"
#include "cli/common/header_text.h"
#include "cli/common/input_arguments.h"

namespace wick {
namespace {

// An inlined function can have hundreds.
constexpr size_t kCopiesShown = 3;

struct AnnotateArguments : InputArguments {
  std::string function;
  std::string cpu;
  std::string syntax = "att";
  std::vector<std::string> source_paths;
  bool all = false;

  Result<> parse(const Daemons& daemons) {
    if (function.empty()) return fail("annotate needs the name of a function");
    return InputArguments::parse(daemons);
  }
};

Result<> run_annotate(const AnnotateArguments& given) {
  const AnnotationOptions options{
      .cpu = given.cpu,
      .syntax = given.syntax == "intel" ? AssemblySyntax::kIntel : AssemblySyntax::kAtt,
      .listings = given.all || given.json ? 0 : kCopiesShown};
  const auto [header, annotation] =
      WICK_TRY(read_annotation(given.input, given.function, given.source_paths, options));
  for (const Error& warning : annotation.warnings) print_error(warning);
  if (!given.json)
    return print(header_text(header) +
                 annotation_text(annotation, header, {.all = given.all, .color = given.has_color()}));
  nlohmann::json fields = header_json(header);
  add_annotation(annotation, fields);
  return print_json(fields);
}

}  // namespace

Command annotate_command() {
  const auto given = std::make_shared<AnnotateArguments>();
  return {
      .name = "annotate",
      .description = "Show a function's source and instructions, with code analysis",
      .options = given->after({
          {.names = "FUNCTION",
           .variable = &given->function,
           .help = "A name, or MODULE+0xOFFSET for the function around that address",
           .is_required = true},
          {"--all", &given->all, "",
           "Also show rarely sampled lines and instructions, and every copy of the function"},
          {"--mcpu", &given->cpu, "CPU",
           "Estimate cycles for this CPU model, such as znver4, neoverse-v2 or native"},
          {"--syntax", &given->syntax, "STYLE", "Of x86-64 instructions", given->syntax, {"att", "intel"}},
          source_path_option(given->source_paths),
      }),
      .prepare = parse_then(given, run_annotate),
      .examples = {
          {"The hot lines and instructions of a function", "wick annotate parse_request --since 1h"}}};
}

}  // namespace wick
