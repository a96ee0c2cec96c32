// Records a feed into a folder, and plays it back.
//
// A tape has the ring's records, the batches and the scans in their order, the kernel's symbols, and what the
// daemon read of the memory of waiting threads. For that, this program has a process_vm_readv() of its own.
// Programs and libraries are not on it: a replay opens them by their paths.
#pragma once

#include "tests/daemon/made_up/made_up_feed.h"

namespace wick::test {

// Passes everything on between `feed` and its reader. One at a time.
class TeeFeed final : public Feed {
 public:
  TeeFeed(Feed& feed, std::string folder, EventLoop::Clock::time_point start);
  ~TeeFeed() override;  // Writes the tape.

  void set_reader(Reader reader) override;
  void read_ring() override { feed_.read_ring(); }
  FeedBatch take_counts(bool begin_new_epoch) override;
  std::string describe_open_waits(wick_scan purpose) override;
  std::vector<wick_open_count_record> report_open_waits(wick_scan purpose) override;
  std::string kernel_symbols() override { return folder_ + "/kallsyms"; }
  wick_control& control() override { return feed_.control(); }
  std::span<uint32_t> table_words() override { return feed_.table_words(); }
  Result<> grow_tables(size_t words) override { return feed_.grow_tables(words); }
  void publish(const wick_file_key& key, const wick_file& file) override { feed_.publish(key, file); }
  void withdraw(const wick_file_key& key) override { feed_.withdraw(key); }
  void wait_for_programs() override { feed_.wait_for_programs(); }

 private:
  Feed& feed_;
  std::string folder_;
  std::string tape_;
};

// Must be asked what the recorded feed was asked, in the same order, and throws otherwise. One at a time.
class ReplayedFeed final : public DetachedFeed {
 public:
  explicit ReplayedFeed(std::string folder);
  ~ReplayedFeed() override;

  EventLoop::Clock::time_point start;
  int64_t wall_clock_offset = 0;

  FeedBatch take_counts(bool begin_new_epoch) override;
  std::string describe_open_waits(wick_scan purpose) override;
  std::vector<wick_open_count_record> report_open_waits(wick_scan purpose) override;
  std::string kernel_symbols() override { return folder_ + "/kallsyms"; }

 private:
  std::string_view play_until(char kind);

  std::string folder_;
  std::string tape_;
  std::string_view rest_;
};

}  // namespace wick::test
