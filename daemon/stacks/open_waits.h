// The stalls that have not ended: their stacks, each read once, and their time up to now. Runs on the loop's
// thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <memory>
#include <vector>

#include "base/event_loop.h"
#include "daemon/stacks/drain.h"
#include "daemon/stacks/stack_reader.h"

namespace wick {

class Feed;
class FileTable;
class StackTable;
class ThreadNames;

// What is asked of a scan.
enum class Scan : uint8_t {
  kUnusual,   // For the journal: like the next, but reads no stack of a wait that is short for its thread.
  kSnapshot,  // Changes nothing.
  kCredit,    // Neither a later scan nor the wait's end counts that time again.
};

class OpenWaits {
 public:
  OpenWaits(EventLoop& loop, Feed& feed, FileTable& files, StackTable& stacks, ThreadNames& thread_names);

  // Reads the stacks of new stalls, and then gives `done` the time of all that are still open.
  void scan(Scan scan, std::function<void(std::vector<Count>)> done);

  // How many credited stalls have been in a crowd since the last call.
  uint64_t take_crowded() { return std::exchange(crowded_, 0); }

 private:
  struct Wait {
    uint64_t began = 0;
    std::shared_ptr<const Stack> kernel;
    std::shared_ptr<const Stack> user;
    Mappings mappings;
    int scans_missed = 0;
    uint32_t pid = 0;
    uint32_t innermost_tid = 0;
    uint32_t holder = 0;  // Likewise innermost.
  };

  void describe_new_waits(Scan scan);
  void take_read(StackReader::Read read);
  StackReader::RuntimeSearch find_runtime(const Mappings& mappings);
  [[nodiscard]] uint32_t holder_for(uint32_t tid, const Wait& wait) const;
  std::vector<Count> report_known_waits(Scan scan);

  Feed& feed_;
  FileTable& files_;
  StackTable& stacks_;
  absl::flat_hash_map<uint32_t, Wait> waits_;  // By thread.
  uint64_t crowded_ = 0;
  StackReader reader_;
};

}  // namespace wick
