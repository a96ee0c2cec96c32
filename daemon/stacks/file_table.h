// The files that the kernel side knows by id, and their unwind tables. Runs on the loop's thread.
//
// A table is compiled when a walk first needs it. A file is forgotten two minutes after its last sample; the
// kernel side announces it again if it comes back. FileHolds decides how long it is open.
//
// An engine's facts go ahead of its table, which takes a second or more: the frames of any sample before them
// have no names.
//
// A link or a chmod gives a file a new key, and so a new id. If its contents prove the same, the earlier
// entry takes over that key, and the new id becomes an alias of it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "base/event_loop.h"
#include "base/job_thread.h"
#include "daemon/diagnosis/finding.h"
#include "daemon/kernel/feed.h"
#include "daemon/stacks/file_holds.h"
#include "daemon/stacks/jit_processes.h"
#include "daemon/stacks/mapped_file.h"
#include "daemon/stacks/table_pool.h"
#include "symbolizer/worker/worker.h"

namespace wick {

class FileTable {
 public:
  // `table_settled` is called when a requested table has become ready, or has failed.
  FileTable(EventLoop& loop, Feed& feed, std::function<void()> table_settled, WorkerOptions worker = {});
  ~FileTable();

  void add(const wick_file_record& record);
  void add(std::shared_ptr<const MappedFile> file);

  // Runtimes that cannot be walked, and whether descriptors are short.
  [[nodiscard]] std::vector<HealthFinding> findings() const;

  // The id that the file goes by: `id` itself, unless that is an alias. Counts as a use of the alias.
  uint32_t resolve(uint32_t id);

  // Null for an unknown id. Counts as a use.
  std::shared_ptr<const MappedFile> use(uint32_t id);

  // As the kernel side has it. If the table is missing, it is requested.
  wick_file table_of(uint32_t id);
  // Likewise, but it requests nothing.
  wick_file known_table_of(uint32_t id);
  // Whether the table has been requested, and is neither ready nor has failed.
  bool is_awaited(uint32_t id);
  // Null unless the file is known to be a runtime. It is valid until the loop goes on.
  const wick_runtime_facts* facts_of(uint32_t id);
  [[nodiscard]] wick_pool pool() const { return pool_.view(); }

  // Call it after each drain, and keep the result until that drain has been named.
  Released forget_unused();

  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] Worker& worker() { return worker_; }

  // How many files have no table for lack of memory.
  [[nodiscard]] size_t short_of_memory() const;

 private:
  using Clock = EventLoop::Clock;

  struct Entry {
    std::shared_ptr<const MappedFile> file;
    wick_file_key key{};  // In the kernel's map.
    wick_file shared{};
    Clock::time_point last_used;
    Clock::time_point retry = Clock::time_point::max();  // For a table that failed.
    bool short_of_memory = false;
    bool requested = false;
    bool is_being_compared = false;  // With an earlier entry. Its table waits for the outcome.
    bool retired = false;  // Gone from the kernel's map; counts that name it may still be on their way.
  };

  struct Alias {
    uint32_t id = 0;
    Clock::time_point last_used;
  };

  [[nodiscard]] std::shared_ptr<const MappedFile> last_like(const wick_file_key& key) const;
  void compare(std::shared_ptr<const MappedFile> earlier, const wick_file_record& record);
  void settle_comparison(std::optional<uint32_t> same_as, const wick_file_record& record);
  void merge_into(Entry& earlier, const wick_file_record& record);
  void compile(const MappedFile& file, bool is_whole);
  void install_facts(uint32_t id, const Result<UnwindTable>& table);
  void install(uint32_t id, const Result<UnwindTable>& table);
  Result<uint32_t> make_room_for(std::span<const uint32_t> words);
  void publish(const Entry& entry) const;
  void ask_to_announce(uint32_t id);
  void retire(Entry& entry);
  void retire_unused();
  void outdate_kept_mappings() const;

  EventLoop& loop_;
  Feed& feed_;
  std::function<void()> table_settled_;
  absl::flat_hash_map<uint32_t, Entry> entries_;
  absl::flat_hash_map<uint32_t, Alias> aliases_;
  DescriptorPool file_descriptors_{descriptor_shares().programs / 2};
  DescriptorPool jit_descriptors_{file_descriptors_.size()};
  FileHolds holds_;
  JitProcesses jit_processes_{jit_descriptors_};
  TablePool pool_;
  // For the compiler's thread: pool_.end(), and the room that the tables on their way to the loop will take.
  std::atomic<size_t> pool_end_ = pool_.end();
  std::atomic<size_t> room_promised_ = 0;
  Clock::time_point now_ = loop_.now();  // As of the last drain.
  Worker worker_;
  JobThread compiler_{"wick-tables"};
  JobThread comparer_{"wick-versions"};
};

}  // namespace wick
