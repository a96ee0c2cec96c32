// The feed of the running BPF programs: their ring, their two maps of counts, and an iterator over the tasks.
#pragma once

#include "base/event_loop.h"
#include "daemon/kernel/feed.h"
#include "daemon/kernel/target_filter.h"

struct ring_buffer;

namespace wick {

class BpfFeed final : public Feed {
 public:
  static Result<std::unique_ptr<Feed>> open(EventLoop& loop, const Programs& programs, TargetFilter& targets);
  BpfFeed(const BpfFeed&) = delete;
  ~BpfFeed() override;

  void set_reader(Reader reader) override { reader_ = std::move(reader); }
  void read_ring() override;
  FeedBatch take_counts(bool begin_new_epoch) override;
  std::string describe_open_waits(wick_scan purpose) override { return scan_open_waits(purpose); }
  std::vector<wick_open_count_record> report_open_waits(wick_scan purpose) override;
  std::string kernel_symbols() override { return "/proc/kallsyms"; }
  bool watch_writes(std::span<const WatchedWord> words) override;
  wick_control& control() override { return programs_.control(); }
  std::span<uint32_t> table_words() override { return programs_.table_memory().words(); }
  Result<> grow_tables(size_t words) override { return programs_.table_memory().grow_to(words); }
  void publish(const wick_file_key& key, const wick_file& file) override;
  void withdraw(const wick_file_key& key) override;
  void wait_for_programs() override { programs_.wait_for_programs(); }

 private:
  BpfFeed(EventLoop& loop, const Programs& programs, TargetFilter& targets)
      : loop_(loop), programs_(programs), targets_(targets) {}
  std::string scan_open_waits(wick_scan purpose);
  bool read_sizes();

  EventLoop& loop_;
  const Programs& programs_;
  TargetFilter& targets_;
  Reader reader_;
  ring_buffer* ring_ = nullptr;
  std::vector<wick_count_record> counts_;
  std::vector<Fd> watchpoints_;
  EventLoop::Clock::time_point next_sizes_;
  std::chrono::nanoseconds sizes_cost_{};
};

}  // namespace wick
