#include "daemon/trace/request.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "base/units.h"

namespace wick {

std::string TraceRequest::text() const {
  std::vector<std::string> parts;
  if (heap) parts.emplace_back("heap");
  if (locks) parts.emplace_back("locks");
  if (mpi) parts.emplace_back("MPI");
  return absl::StrJoin(parts, " and ") + " of pid " + absl::StrJoin(pids, ", ");
}

std::string TraceCost::text() const {
  // The cost is known to about a tenth, which hides the rest of a program that does little else.
  constexpr int kLargestSlowdown = 5;
  const double share = cpu.count() > 0 ? std::chrono::duration<double>(probes) / cpu : 0;
  std::string line = fmt::format("tracing took {} of their {} of CPU time, a slowdown of {}",
                                 format_duration(std::min(probes, cpu)), format_duration(cpu),
                                 share > 1 - 1.0 / kLargestSlowdown ? fmt::format("over {}", kLargestSlowdown)
                                                                    : fmt::format("{:.2f}", 1 / (1 - share)));
  if (cpu.count() == 0) line = fmt::format("tracing took {} of CPU time", format_duration(probes));
  if (hits > 0) line += fmt::format(", for {} probe hits", hits);
  if (held.count() > 0)
    line += fmt::format("; threads were held for {} while probes were attached", format_duration(held));
  if (short_waits > 0) {
    line += fmt::format("; {} waits for locks, {} in all, were below the threshold", short_waits,
                        format_duration(short_wait_time));
  }
  return line;
}

}  // namespace wick
