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

class FileTable;
class Programs;
class StackTable;

class OpenWaits {
 public:
  // A pass announces files in the ring, which `read_ring` must then take in.
  OpenWaits(EventLoop& loop, const Programs& programs, FileTable& files, StackTable& stacks,
            std::function<void()> read_ring);

  // Reads the stacks of new waits, and then gives `done` the time of all that are still open. That time is
  // credited: neither a later call nor the wait's end counts it again.
  void credit(std::function<void(std::vector<Count>)> done);

 private:
  struct Wait {
    uint64_t began = 0;
    std::shared_ptr<const Stack> kernel;
    std::shared_ptr<const Stack> user;
    Mappings mappings;
    int passes_missed = 0;
  };

  std::string run_pass(wick_pass pass);
  void describe_new_waits();
  void take_read(StackReader::Read read);
  StackReader::Python look_for_python(const Mappings& mappings);
  std::vector<Count> credit_known_waits();

  const Programs& programs_;
  FileTable& files_;
  StackTable& stacks_;
  std::function<void()> read_ring_;
  absl::flat_hash_map<uint32_t, Wait> waits_;  // By thread.
  StackReader reader_;
};

}  // namespace wick
