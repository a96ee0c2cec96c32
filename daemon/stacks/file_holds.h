// Keeps each sampled file open for as long as a process has it mapped, and a few seconds more. Runs on the
// loop's thread, and waits for nothing.
//
// A file is opened as soon as it is announced, since a program may be deleted a moment later, and then stays
// open, since the worker would have to parse it again. But an open file keeps its file system from being
// unmounted. So the mapping in which it was met is checked every two seconds. Once that has gone, the
// kernel side is asked to announce the file again at its next sample, and the file is closed if it does not.
//
// Closing too early is safe: the file keeps its id, its table and its names, and can be opened again.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>

#include "base/descriptors.h"
#include "base/event_loop.h"
#include "daemon/stacks/drain.h"
#include "daemon/stacks/mapped_file.h"

namespace wick {

class FileHolds {
 public:
  using Clock = EventLoop::Clock;

  struct Table {
    std::function<void(uint32_t id)> ask_to_announce;
    std::function<Clock::time_point(uint32_t id)> last_use;
  };

  FileHolds(EventLoop& loop, DescriptorPool& descriptors, Table table)
      : loop_(loop), descriptors_(descriptors), table_(std::move(table)) {}

  // The file has been announced. With no descriptors to spare, it is opened only to be read.
  void hold(const MappedFile& file, const wick_file_record& record);
  void release(uint32_t id);

  // Call it after each drain.
  Released tidy();

 private:
  // Shared with the check that is under way.
  struct Mapping {
    std::string link;
    std::atomic<Clock::time_point> last_seen;
  };
  struct Hold {
    std::shared_ptr<const OpenedFile> opened;  // May be null.
    uint64_t mounts = 0;
    std::shared_ptr<Mapping> mapping;
    std::optional<Clock::time_point> checked_at;
    std::optional<Clock::time_point> asked_at;
  };

  void check_mappings(Clock::time_point now);
  void ask_for_unseen();
  void release_least_used();

  EventLoop& loop_;
  DescriptorPool& descriptors_;
  Table table_;
  std::map<uint32_t, Hold> holds_;
  Released released_;
  Clock::time_point next_full_check_;
  Clock::time_point next_check_;
  Timer asking_{loop_};
};

}  // namespace wick
