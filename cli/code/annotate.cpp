#include "cli/code/annotate.h"

#include <nlohmann/json.hpp>

#include "analysis/code/file_search.h"
#include "cli/code/annotate_json.h"
#include "cli/code/annotate_text.h"
#include "cli/common/input.h"
#include "cli/common/output.h"
#include "cli/common/report_header.h"

namespace wick {
namespace {

// An inlined function can have hundreds.
constexpr size_t kCopiesShown = 3;

}  // namespace

Result<> run_annotate(const AnnotateOptions& options) {
  FileSearch search = WICK_TRY(FileSearch::open(options.input.paths, options.source_paths));
  CodeSampler sampler(options.input.query.metric, options.function);
  const Omissions omissions = WICK_TRY(
      read_input(options.input, [&sampler](const Profile& profile) { return sampler.add(profile); }));
  WICK_CHECK(sampler.check_metric());
  if (sampler.summary().records == 0)
    return Failure(explain_empty(options.input, sampler.summary().profiles));
  CodeSamples samples = WICK_TRY(std::move(sampler).finish());
  const ReportHeader header{samples.metric, samples.unit, samples.summary, omissions};

  const Annotation annotation =
      WICK_TRY(annotate(std::move(samples), search,
                        {.cpu = options.cpu,
                         .syntax = options.intel_syntax ? AssemblySyntax::kIntel : AssemblySyntax::kAtt,
                         .listings = options.all || options.json ? 0 : kCopiesShown}));
  for (const Error& warning : annotation.warnings) print_error(warning);
  if (!options.json)
    return print(header_text(header) +
                 annotation_text(annotation, header, {.all = options.all, .color = options.color}));
  nlohmann::json fields = header_json(header);
  add_annotation(annotation, fields);
  return print_json(fields);
}

}  // namespace wick
