#include "cli/common/trace_arguments.h"

#include "base/units.h"

namespace wick {

std::vector<Option> TraceArguments::options() {
  const std::string usual = format_duration(kUsualLockThreshold);
  return {{"--heap", &heap, "", "Trace allocations, and find what is not freed"},
          {.names = "--locks",
           .variable = &locks,
           .type = "THRESHOLD",
           .help = "Trace waits for locks, of " + usual + " or more; --locks=0 keeps every wait",
           .implied = usual},
          {"--mpi", &mpi, "", "Trace the calls of Open MPI or MPICH"}};
}

Result<TraceRequest> TraceArguments::request() const {
  TraceRequest request{.heap = heap, .mpi = mpi};
  if (locks.empty()) return request;
  const Result<std::chrono::nanoseconds> threshold = parse_duration(locks);
  if (!threshold) return fail("--locks: " + threshold.error().message, threshold.error().fix);
  request.locks = *threshold;
  return request;
}

}  // namespace wick
