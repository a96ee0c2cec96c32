#include "runtimes/process_id.h"

#include <unistd.h>

#include <sstream>

#include "base/clock.h"
#include "base/fd.h"

namespace wick {
namespace {

std::chrono::nanoseconds tick() { return std::chrono::nanoseconds(std::nano::den) / ::sysconf(_SC_CLK_TCK); }

}  // namespace

// The start time is the 22nd field, and the name, which may hold anything, the second.
std::optional<ProcessId> ProcessId::of(pid_t pid) {
  const std::string stat = read_file("/proc/" + std::to_string(pid) + "/stat", 1 << 20).value_or("");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int field = 3; field < 22; ++field) fields >> skipped;
  ProcessId id{pid};
  return fields >> id.start_ticks ? std::optional(id) : std::nullopt;
}

ProcessId ProcessId::of(pid_t pid, std::chrono::nanoseconds start_since_boot) {
  return {pid, static_cast<uint64_t>(start_since_boot / tick())};
}

std::chrono::nanoseconds ProcessId::age() const {
  return read_clock(CLOCK_BOOTTIME) - tick() * static_cast<int64_t>(start_ticks);
}

}  // namespace wick
