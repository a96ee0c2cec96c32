// The memory that traced programs have not freed, by the stack that allocated it. Runs on the loop's thread.
//
// It is reported once, when its program or the trace ends, so that a sum over any windows has it once.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>

#include "bpf/trace/shared.h"
#include "daemon/stacks/drain.h"

namespace wick {

class LiveHeap {
 public:
  // Shows `take` each block from malloc that is alive, and removes those for which it returns true.
  using ScanBlocks =
      std::function<void(const std::function<bool(uint32_t program, const wick_block&)>& take)>;

  explicit LiveHeap(ScanBlocks scan_blocks) : scan_blocks_(std::move(scan_blocks)) {}

  // A count of WICK_KIND_HEAP, whose stack its blocks will need.
  void note(const Count& count);

  // A record of WICK_MAPPED, WICK_UNMAPPED or WICK_REMAPPED.
  void note(const wick_trace_record& record);

  // Removes the memory of the programs for which `has_ended`, and returns it as counts without a time. All
  // their counts must have been noted.
  std::vector<Count> take(const std::function<bool(uint32_t program)>& has_ended);

  // Whether take() should be called for the stacks that it can forget.
  [[nodiscard]] bool has_grown() const { return sites_.size() > 2 * sites_kept_ + 4096; }

 private:
  using Site = std::pair<uint64_t, uint32_t>;   // A stack and a thread.
  using Place = std::pair<uint32_t, uint64_t>;  // A program and an address.
  struct Region {
    uint64_t end = 0;
    Site site;
  };

  // Returns the site of what was at the start.
  std::optional<Site> unmap(uint32_t program, uint64_t address, uint64_t size);

  ScanBlocks scan_blocks_;
  absl::flat_hash_map<Site, Count> sites_;
  size_t sites_kept_ = 0;
  std::map<Place, Region> regions_;
};

}  // namespace wick
