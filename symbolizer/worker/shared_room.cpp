#include "symbolizer/worker/shared_room.h"

#include <unistd.h>

#include <algorithm>

#include "symbolizer/worker/resident_pages.h"

namespace wick {
namespace {

// A worker's code, libraries and stack.
constexpr size_t kWorkerProgramBytes = size_t{5} << 20;
// Reading a large symbol table reserves far more than it touches.
constexpr size_t kLeastHeap = size_t{20} << 20;

size_t left_of(size_t limit, size_t used) { return limit - std::min(limit, used); }

}  // namespace

SharedRoom::SharedRoom() { members_[::getpid()].statm = open_file("/proc/self/statm").value_or(Fd()); }

void SharedRoom::set_limits(const Limits& limits) {
  const std::lock_guard lock(mutex_);
  limits_ = limits;
}

void SharedRoom::set_kernel_bytes(size_t bytes) {
  const std::lock_guard lock(mutex_);
  kernel_bytes_ = bytes;
}

void SharedRoom::add(pid_t worker) {
  const std::lock_guard lock(mutex_);
  members_[worker].statm = open_file("/proc/" + std::to_string(worker) + "/statm").value_or(Fd());
}

void SharedRoom::remove(pid_t worker) {
  const std::lock_guard lock(mutex_);
  members_.erase(worker);
}

Room SharedRoom::begin_call(pid_t worker) {
  const Room room = room_for(worker);
  const std::lock_guard lock(mutex_);
  Member& member = members_.at(worker);
  member.before_call = read_resident(member.statm.get()).all;
  return room;
}

void SharedRoom::end_call(pid_t worker) {
  const std::lock_guard lock(mutex_);
  members_.at(worker).before_call = SIZE_MAX;
}

SharedRoom::Use SharedRoom::use_without(pid_t worker) const {
  Use use{kernel_bytes_, kernel_bytes_};
  for (const auto& [pid, member] : members_) {
    if (pid == worker) continue;
    const size_t resident = read_resident(member.statm.get()).all;
    use.now += resident;
    use.at_rest += std::min(resident, member.before_call);
  }
  return use;
}

SharedRoom::Use SharedRoom::use() const {
  const std::lock_guard lock(mutex_);
  return use_without(0);
}

bool SharedRoom::is_overfull() const {
  const std::lock_guard lock(mutex_);
  return use_without(0).now > limits_.in_calls;
}

Room SharedRoom::room_for(pid_t worker) const {
  const std::lock_guard lock(mutex_);
  const Use others = use_without(worker);
  const size_t heap = left_of(limits_.in_calls, others.now + kWorkerProgramBytes + limits_.file_pages);
  const size_t cache = left_of(limits_.at_rest, others.at_rest + kWorkerProgramBytes);
  return {std::max(heap, kLeastHeap), std::min(cache, limits_.cache), limits_.file_pages};
}

}  // namespace wick
