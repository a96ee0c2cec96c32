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

std::shared_ptr<const void> DescriptorPool::claim(size_t count) {
  if (*taken_ + count > size_) {
    ran_out_ = std::chrono::steady_clock::now();
    return nullptr;
  }
  *taken_ += count;
  return {taken_.get(), [taken = taken_, count](const void*) { *taken -= count; }};
}

bool DescriptorPool::ran_out_within(std::chrono::seconds time) const {
  return ran_out_ && std::chrono::steady_clock::now() - *ran_out_ < time;
}

}  // namespace wick
