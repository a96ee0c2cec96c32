// Turns what the kernel side produces into drains. Runs on the loop's thread, and waits for nothing.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "base/event_loop.h"
#include "bpf/trace/shared.h"
#include "daemon/containers/container_namer.h"
#include "daemon/kernel/feed.h"
#include "daemon/memory/memory_watch.h"
#include "daemon/stacks/announced.h"
#include "daemon/stacks/drain.h"
#include "daemon/stacks/file_table.h"
#include "daemon/stacks/open_waits.h"
#include "daemon/stacks/stack_table.h"
#include "daemon/stacks/thinned_stalls.h"
#include "daemon/stacks/thread_names.h"

namespace wick {

struct CollectorLimits {
  size_t stack_copies = size_t{16} << 20;
  size_t epoch_stacks = size_t{8} << 20;
  size_t held_counts = SIZE_MAX;  // In drains that wait for unwind tables.
};

class Collector {
 public:
  Collector(EventLoop& loop, Feed& feed, std::shared_ptr<const MappedFile> vdso, WorkerOptions worker,
            NameSearcher search_names = search_this_node());

  // Takes all counts up to now, after a scan of the open stalls if one is asked for. `taking` is called just
  // before. `done` gets the counts once their stacks are finished; drains keep the order of their taking.
  void drain(std::optional<Scan> scan, std::function<void()> taking, std::function<void(Drain)> done);

  void set_limits(const CollectorLimits& limits);

  // Stalls there are the first to be thinned, as the repeated waits of idle threads are.
  void set_parked_places(std::span<const uint64_t> places);

  // Gives back the memory that costs nothing but time to fill again.
  void evict();

  [[nodiscard]] FileTable& files() { return files_; }

  // For a trace, whose programs share the ring and the ids.
  void on_trace_record(std::function<void(const wick_trace_record&)> take) {
    take_trace_record_ = std::move(take);
  }
  void read_ring() { feed_.read_ring(); }
  Count look_up(const wick_count_record& record);

 private:
  struct HeldDrain {
    Drain drain;
    std::function<void(Drain)> done;
    size_t finished = 0;  // So many counts are known to have finished stacks.
  };

  void read(wick_record_type type, const void* record);
  void add_cgroup(const wick_cgroup_record& record);
  void take(std::optional<Scan> scan, std::vector<Count> open, std::function<void(Drain)> done);
  void use_files_of(const Count& count);
  Losses new_losses(const FeedBatch& batch);
  void pass_on_finished_drains();

  EventLoop& loop_;
  Feed& feed_;
  CollectorLimits limits_;
  FileTable files_;
  StackTable stacks_{files_};
  ContainerNamer container_namer_;
  Announced<Cgroup> cgroups_;
  Announced<WaitSubject> subjects_;
  ThreadNames thread_names_;
  OpenWaits open_waits_;
  ThinnedStalls thinned_;
  MemoryWatch memory_{loop_, feed_};
  std::function<void(const wick_trace_record&)> take_trace_record_;
  std::deque<HeldDrain> held_;
  EventLoop::Clock::time_point epoch_began_ = loop_.now();
  std::array<uint64_t, WICK_LOSSES> losses_seen_{};
};

}  // namespace wick
