#include "base/descriptors.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

namespace wick {
namespace {

constexpr size_t kOwn = 192;      // BPF objects, workers, the store, and files that are open for a moment.
constexpr size_t kOwnPerCpu = 8;  // A timer, counters and events.

}  // namespace

DescriptorShares descriptor_shares() {
  static const size_t own = kOwn + kOwnPerCpu * ::sysconf(_SC_NPROCESSORS_CONF);
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  const size_t limit = files.rlim_cur;
  const size_t clients = limit / 4;
  return {limit, clients, limit - std::min(limit, clients + own)};
}

}  // namespace wick
