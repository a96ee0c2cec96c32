// Where each process had its files, from what --show-mmap-events and --show-task-events print. perf gives the
// frames of a call chain as offsets in their files, but that of a sample without one as an address in memory.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

namespace wick {

class PerfMappings {
 public:
  // A record from "PERF_RECORD_" on. Only MMAP, MMAP2 and FORK matter.
  void take(std::string_view record);

  // `task` is the id of a process or a thread.
  [[nodiscard]] std::optional<uint64_t> offset_of(int64_t task, std::string_view file,
                                                  uint64_t address) const;

 private:
  struct Range {
    uint64_t size = 0;
    uint64_t offset = 0;
    size_t file_hash = 0;
  };

  void take_mmap(std::string_view record);
  void take_fork(std::string_view record);

  std::map<std::pair<int64_t, uint64_t>, Range> ranges_;  // By process and start.
  std::map<int64_t, int64_t> parents_;                    // That of a thread is its process.
};

}  // namespace wick
