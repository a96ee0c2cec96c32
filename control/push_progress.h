// How a pusher is doing. It keeps this in its state folder, where /metrics reads it.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/result.h"

namespace wick {

// Counts are since the pusher's start.
struct PushProgress {
  std::string store;
  int64_t pushed_until_ns = 0;  // The end of the oldest window that waits, or else when none did.
  uint64_t waiting_windows = 0;
  uint64_t pushed_windows = 0;
  uint64_t lost_windows = 0;  // Damaged, or deleted before they were sent.
  uint64_t accepted_profiles = 0;
  uint64_t refused_profiles = 0;
  uint64_t failed_requests = 0;
  uint64_t accepted_bytes = 0;
};

nlohmann::json progress_json(const PushProgress& progress);
Result<> write_progress(const std::string& folder, const PushProgress& progress);

// Of each kind of store that has been pushed to from this folder.
std::vector<PushProgress> read_progress(const std::string& folder);

// That of a systemd service, or else of the user.
std::string default_push_state();

}  // namespace wick
