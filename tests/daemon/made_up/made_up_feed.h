// Feeds that no kernel stands behind.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "daemon/kernel/feed.h"
#include "tests/support/environment.h"

namespace wick::test {

// The way back to a kernel side that is not there: tables lie in plain memory, and nobody reads the rest.
class DetachedFeed : public Feed {
 public:
  void set_reader(Reader reader) override { reader_ = std::move(reader); }
  void read_ring() override {}
  wick_control& control() override { return control_; }
  std::span<uint32_t> table_words() override { return tables_; }
  Result<> grow_tables(size_t) override { return {}; }
  void publish(const wick_file_key&, const wick_file& file) override { published[file.id] = file; }
  void withdraw(const wick_file_key&) override { ++withdrawn; }
  void wait_for_programs() override {}

  std::map<uint32_t, wick_file> published;
  size_t withdrawn = 0;

 protected:
  Reader reader_;

 private:
  wick_control control_{};
  std::vector<uint32_t> tables_ = std::vector<uint32_t>(size_t{2} << 20);
};

using Frames = std::vector<uint64_t>;  // The leaf first.

// The made-up kernel has the functions in made_up_feed.cpp, and f0 to f999.
Frames kernel_frames(const std::vector<std::string>& functions);

// Gives what a test has put into it, and announces stacks as the BPF programs do: once in each epoch.
class MadeUpFeed : public DetachedFeed {
 public:
  static constexpr uint32_t kOwnProgram = 2;
  static constexpr uint64_t kPlace = 77;  // Of every open wait.

  explicit MadeUpFeed(const EventLoop& loop);

  // Of the thread `tid` in the process "service", at this second.
  [[nodiscard]] wick_count_key key(wick_kind kind, uint32_t tid = 7);
  uint64_t stack(const Frames& frames, wick_end end = WICK_END_ROOT);
  void add(const wick_count_key& key, const wick_count& count) { counts_.push_back({0, key, count}); }
  void add_sample(const std::vector<std::string>& kernel_stack, std::chrono::nanoseconds period);
  // Of thread 9, and ending now.
  void add_stall(const std::vector<std::string>& kernel_stack, std::chrono::nanoseconds length,
                 uint64_t place);

  // A frame in this test's own program, which it announces.
  uint64_t own_frame(void (*function)());

  template <typename Record>
  void send(const Record& record) {
    reader_(static_cast<wick_record_type>(record.type), &record, sizeof(record));
  }

  // A wait that is open from now on, in place of any other of that thread.
  void begin_wait(uint32_t tid, const std::vector<std::string>& kernel_stack);

  struct OpenWait {
    Frames frames;
    EventLoop::Clock::time_point began;
    EventLoop::Clock::time_point credited_until;
    bool is_described = false;
    bool is_crowded = false;
    bool is_skipped = false;  // By the scans.
  };
  std::map<uint32_t, OpenWait> open_waits;  // By thread.
  std::array<uint64_t, WICK_LOSSES> lost{};
  uint32_t epoch = 0;
  size_t batches = 0;

  FeedBatch take_counts(bool begin_new_epoch) override;
  std::string describe_open_waits(wick_scan purpose) override;
  std::vector<wick_open_count_record> report_open_waits(wick_scan purpose) override;
  std::string kernel_symbols() override { return folder_ / "kallsyms"; }

 private:
  uint64_t unix_time(EventLoop::Clock::time_point time);
  uint32_t second_at(EventLoop::Clock::time_point time);

  const EventLoop& loop_;
  TempDir folder_;
  std::map<std::pair<Frames, wick_end>, uint64_t> stack_ids_;  // Of this epoch.
  uint64_t last_stack_id_ = WICK_LOST_STACK;
  bool has_announced_program_ = false;
  std::vector<wick_count_record> counts_;
};

}  // namespace wick::test
