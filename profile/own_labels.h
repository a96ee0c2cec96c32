// The labels that Wick sets itself. Any other label in its profiles comes from the config.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace wick {

// The real user id of a thread that has Wick's own root folder. In a container or a chroot it is -1.
inline constexpr std::string_view kHostUidLabel = "host_uid";
inline constexpr int64_t kInOtherRoot = -1;

inline bool is_own_label(std::string_view key) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"cgroup",    "cmdline", "comm",  "container",    "exe",  kHostUidLabel, "interrupt",
       "jit_lacks", "pid",     "pod",   "preempted_by", "rank", "thread",      "tid",
       "time",      "unit",    "until", "unwind",       "wait", "waker"});
  return std::ranges::find(kKeys, key) != kKeys.end();
}

// These are on a trace's rows alone, and a config may use the same names for other rows.
inline bool is_trace_label(std::string_view key) {
  return key == "lock" || key == "lock_kind" || key == "mpi_call";
}

}  // namespace wick
