// The memory that the workers may use: what the rest of Wick leaves of the budget at this moment.
// Every thread may use it.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <mutex>

#include "base/fd.h"

namespace wick {

// What one worker process may use for one call.
struct Room {
  size_t heap = 0;
  size_t cache = 0;       // Of that heap, what may stay after the call.
  size_t file_pages = 0;  // Of the files that it has mapped.
};

class SharedRoom {
 public:
  struct Limits {
    size_t in_calls = 0;  // For the daemon, the workers and the kernel's part together, while a worker works.
    size_t at_rest = 0;   // The same between calls.
    size_t cache = 0;
    size_t file_pages = 0;
  };
  struct Use {
    size_t now = 0;
    size_t at_rest = 0;  // Without what the running calls have added.
  };

  // A worker this small is not what has filled the room, and without it there would be no names at all.
  static constexpr size_t kLeastWorkerBytes = size_t{16} << 20;

  SharedRoom();

  void set_limits(const Limits& limits);
  void set_kernel_bytes(size_t bytes);

  void add(pid_t worker);
  void remove(pid_t worker);
  Room begin_call(pid_t worker);
  void end_call(pid_t worker);

  // Measures the processes' resident memory, which takes a few microseconds each.
  [[nodiscard]] Use use() const;
  [[nodiscard]] bool is_overfull() const;
  [[nodiscard]] Room room_for(pid_t worker) const;

 private:
  struct Member {
    Fd statm;
    size_t before_call = SIZE_MAX;
  };

  [[nodiscard]] Use use_without(pid_t worker) const;

  mutable std::mutex mutex_;
  Limits limits_;
  size_t kernel_bytes_ = 0;
  std::map<pid_t, Member> members_;
};

}  // namespace wick
