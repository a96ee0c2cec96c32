// A pprof file for `go build -pgo`.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/reports/go_calls.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/export/formats.h"
#include "profile/pprof/pprof.h"

namespace wick {

Exported export_go_pgo(const Input& input) {
  Input of_cpu = input;
  of_cpu.query.metric = kColumns.cpu;
  GoCalls calls;
  ReportHeader header =
      WICK_TRY(read_to_save(of_cpu, IfEmpty::kFail, std::bind_front(&GoCalls::add, &calls)));
  const std::map<std::string, int64_t> programs = calls.programs();
  const std::chrono::nanoseconds left_out(calls.left_out());
  const Profile profile = WICK_TRY(std::move(calls).finish());

  if (left_out.count() != 0)
    input.warn({fmt::format("left out {} of CPU time in stacks without Go code", format_duration(left_out))});
  if (programs.size() > 1) {
    const auto busiest = std::ranges::max_element(programs, {}, [](const auto& one) { return one.second; });
    input.warn({fmt::format("the profile mixes {} Go programs, which the compiler cannot tell apart",
                            programs.size()),
                fmt::format("choose one, as with --comm {}", printable(shell_word(busiest->first)))});
  }
  return Report<std::string>{std::move(header), encode_pprof(profile)};
}

}  // namespace wick
