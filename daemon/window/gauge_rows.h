// The sizes of processes and cgroups as rows. Runs on the window's thread.
//
// A row has one size and the stretch for which it held, to within 2%. So it is written when that size
// changes, when its process ends, and when the open waits are credited, as at a window's end. Its
// first second is written at once, from which a journal's recovery goes on.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "daemon/containers/names.h"
#include "daemon/window/rows.h"

namespace wick {

class GaugeRows {
 public:
  // The drain ends at `now`.
  void take(const Drain& drain, WallTime now, Rows& rows);
  // Writes all, and forgets them.
  void end_all(WallTime now, Rows& rows);
  // For a new window, or new settings.
  void describe_in(Rows& rows);
  void shift(std::chrono::nanoseconds jump);

  // For a query: adds what has not been written to a copy of the window.
  void add_open(Profile& copy, WallTime now) const;

  [[nodiscard]] size_t memory_bytes() const { return open_.capacity() * sizeof(Open); }

 private:
  using Key = std::pair<uint16_t, uint64_t>;
  struct Open {
    Count count;
    Sample row;
    WallTime since;
    std::shared_ptr<const ContainerNames> names;  // They can come late.
    uint64_t scan = 0;
    bool has_row = false;  // In this window.
  };

  static void write(Open& open, WallTime now, Rows& rows);

  absl::flat_hash_map<Key, Open> open_;
  uint64_t scans_ = 0;
};

}  // namespace wick
