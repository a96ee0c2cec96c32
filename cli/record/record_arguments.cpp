#include "cli/record/record_arguments.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "daemon/config/values.h"
#include "daemon/events/event.h"

namespace wick {
namespace {

using Names = std::vector<std::string>;

template <typename T>
Result<T> of_option(std::string_view option, Result<T> result) {
  if (result) return result;
  return fail(fmt::format("{}: {}", option, result.error().message), result.error().fix);
}

// `add` is add_counter or add_sampling_event.
Result<Names> parse_names(const Names& lists, decltype(add_counter)& add) {
  Names names;
  for (const std::string& list : lists) {
    for (const absl::string_view name : absl::StrSplit(list, ','))
      WICK_CHECK(add(names, std::string(absl::StripAsciiWhitespace(name))));
  }
  return names;
}

}  // namespace

Result<> parse_measures(const MeasureArguments& arguments, Config& config) {
  if (arguments.counters.empty() || arguments.counters == Names{"auto"}) {
    config.sampling.counters.reset();
  } else if (arguments.counters == Names{"none"}) {
    config.sampling.counters.emplace();
  } else {
    config.sampling.counters =
        WICK_TRY(of_option("--counters", parse_names(arguments.counters, add_counter)));
  }
  config.sampling.events = WICK_TRY(of_option("--event", parse_names(arguments.events, add_sampling_event)));
  if (arguments.cpus != "auto")
    config.sampling.cpus = WICK_TRY(of_option("--cpus", parse_cpus(arguments.cpus)));
  config.sampling.follows_pids = true;
  const auto read_threshold = config_value::duration(kMinOffCpuThreshold, kMaxOffCpuThreshold);
  config.off_cpu.threshold = WICK_TRY(of_option("--threshold", read_threshold(arguments.threshold)));
  config.off_cpu.stall =
      WICK_TRY(of_option("--stall", config_value::duration(kMinStall, kMaxStall)(arguments.stall)));
  config.off_cpu.enabled = !arguments.no_off_cpu;
  return {};
}

}  // namespace wick
