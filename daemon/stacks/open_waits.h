// The waits that have not ended: their stacks, each read once, and their time up to now. Runs on the loop's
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

class OpenWaits {
 public:
  OpenWaits(EventLoop& loop, Feed& feed, FileTable& files, StackTable& stacks);

  // Reads the stacks of new waits, and then gives `done` the time of all that are still open. That time is
  // credited: neither a later call nor the wait's end counts it again.
  void credit(std::function<void(std::vector<Count>)> done);

 private:
  struct Wait {
    uint64_t began = 0;
    std::shared_ptr<const Stack> kernel;
    std::shared_ptr<const Stack> user;
    Mappings mappings;
    int scans_missed = 0;
  };

  void describe_new_waits();
  void take_read(StackReader::Read read);
  StackReader::RuntimeSearch find_runtime(const Mappings& mappings);
  std::vector<Count> credit_known_waits();

  Feed& feed_;
  FileTable& files_;
  StackTable& stacks_;
  absl::flat_hash_map<uint32_t, Wait> waits_;  // By thread.
  StackReader reader_;
};

}  // namespace wick
