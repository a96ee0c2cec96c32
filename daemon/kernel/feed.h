// All that the pipeline gets from the kernel side, and the little that it gives back. BpfFeed is the real
// one; tests record it, replay it or make one up. Runs on the loop's thread.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "bpf/shared.h"

namespace wick {

struct FeedBatch {
  std::chrono::steady_clock::time_point time;
  uint32_t epoch = 0;                        // The one that later counts belong to.
  std::vector<wick_count_record> counts;     // Of targets, since the batch before.
  std::array<uint64_t, WICK_LOSSES> lost{};  // Since the start.
  bool has_sizes = false;                    // The size of every process is among the counts.
};

struct WatchedWord {
  uint32_t tid = 0;
  uint64_t address = 0;
  bool operator==(const WatchedWord&) const = default;
};

// Of one word. The kernel then ends the watch.
inline constexpr int kMostWatchedWrites = 512;

class Feed {
 public:
  // Gets every record of the ring but counts. Those of variable length are shorter than their struct.
  using Reader = std::function<void(wick_record_type type, const void* record, size_t size)>;

  virtual ~Feed() = default;

  // The reader is called from the loop, and from the next four. After them it has seen every stack and file
  // that their results name.
  virtual void set_reader(Reader reader) = 0;
  virtual void read_ring() = 0;
  virtual FeedBatch take_counts(bool begin_new_epoch) = 0;
  // The two scans of open stalls. The first gives wick_process_record and wick_wait_record, packed.
  virtual std::string describe_open_waits(wick_scan purpose) = 0;
  virtual std::vector<wick_open_count_record> report_open_waits(wick_scan purpose) = 0;
  // A file in the format of /proc/kallsyms.
  virtual std::string kernel_symbols() = 0;

  // From now on, each write to those words, all of one thread, is a record. Returns whether that can be done.
  virtual bool watch_writes(std::span<const WatchedWord> /*words*/) { return false; }

  virtual wick_control& control() = 0;
  // As TableMemory. These two are also for the thread that compiles tables.
  virtual std::span<uint32_t> table_words() = 0;
  virtual Result<> grow_tables(size_t words) = 0;
  // Changes or removes the entry of a file that the kernel side has announced, or of the vDSO.
  virtual void publish(const wick_file_key& key, const wick_file& file) = 0;
  virtual void withdraw(const wick_file_key& key) = 0;
  // Returns once no program can still be using what was published before.
  virtual void wait_for_programs() = 0;
};

}  // namespace wick
