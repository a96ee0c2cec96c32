// Makes a profile smaller without changing any process's totals, in any column that adds up. Sizes and single
// exits have some room of their own (profile/processes.h).
//
// Programs share the room, and within each its processes: half of it equally, and half by the default column.
// One that needs less than its share keeps every row. One that needs more gives up, in this order, the detail
// of parked waits, short waits, the slots of CPU samples, CPU rows, and its shortest stalls. Each of those
// keeps a small share whatever the others need. owners.h says what happens to more processes than there is
// room for, and folder.h how rows are given up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "profile/profile.h"

namespace wick {

struct ResampleRules {
  size_t slot_rows = 1;          // How many rows a CPU sample with its slot counts as.
  bool keeps_processes = false;  // Even if their totals alone take more than `max_rows`.
};

// At most `max_rows` rows, or a few for each column and snapshot if that is more, and only the table entries
// that they use. If anything had to go, the result says so with a `resampled` episode. It counts rows as lost
// `detail`, and stalls that were not parked as `folded_stalls` too.
Profile resample(const Profile& profile, size_t max_rows, uint64_t seed, ResampleRules rules = {});

struct Fitted {
  std::string bytes;
  size_t full_size = 0;  // With every row.
  size_t rows_folded = 0;
  size_t stalls_folded = 0;
};

// As pprof of at most `max_bytes`, unless a hundred rows take more.
Fitted encode_within(const Profile& profile, size_t max_bytes, uint64_t seed);

// 0 if the profile does not have that loss.
uint64_t loss_of(const Profile& profile, std::string_view cause);

}  // namespace wick
