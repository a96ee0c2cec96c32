#include "daemon/stacks/open_waits.h"

#include <absl/container/flat_hash_set.h>

#include "daemon/kernel/feed.h"
#include "daemon/kernel/records.h"
#include "daemon/stacks/file_table.h"
#include "daemon/stacks/stack_table.h"
#include "daemon/stacks/thinned_stalls.h"
#include "daemon/stacks/thread_names.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

// A scan skips a thread that has just been woken, although its wait goes on in the run queue.
constexpr int kMaxScansMissed = 2;

std::shared_ptr<const Stack> finished_stack(std::vector<uint64_t> frames, wick_end end) {
  auto stack = std::make_shared<Stack>(Stack{.frames = std::move(frames)});
  stack->finish(end);
  return stack;
}

// A stack is named again in each window, when its files may have been closed long ago.
void note_sleeper(FileTable& files, uint32_t tid, const Stack& stack, std::span<const wick_mapping> mappings,
                  absl::flat_hash_set<uint32_t>& noted) {
  for (const std::shared_ptr<const MappedFile>& file : stack.files) {
    if (!noted.insert(file->id()).second) continue;
    const auto mapping = std::ranges::find(mappings, file->id(),
                                           [&](const wick_mapping& one) { return files.resolve(one.file); });
    if (mapping != mappings.end()) file->note_sleeper(tid, *mapping);
  }
}

}  // namespace

OpenWaits::OpenWaits(EventLoop& loop, Feed& feed, FileTable& files, StackTable& stacks,
                     ThreadNames& thread_names)
    : feed_(feed),
      files_(files),
      stacks_(stacks),
      reader_(loop, {.take = [this](StackReader::Read read) { take_read(std::move(read)); },
                     .take_record =
                         [this, &thread_names](const wick_code_record& record) {
                           record.type == WICK_RECORD_THREAD_NAME ? thread_names.add(record)
                                                                  : stacks_.add_read(record);
                         },
                     .request_table = [this](uint32_t file) { files_.table_of(file); },
                     .is_full = [this] { return stacks_.is_half_full(); },
                     .find_runtime = [this](const Mappings& code) { return find_runtime(code); }}) {}

void OpenWaits::take_read(StackReader::Read read) {
  const auto wait = waits_.find(read.tid);
  if (wait == waits_.end() || wait->second.began != read.wait) return;
  wait->second.user = stacks_.walk(std::move(read.copy));
  wait->second.holder = read.holder;
}

// In another pid namespace, only the numbers of the waiting threads are known.
uint32_t OpenWaits::holder_for(uint32_t tid, const Wait& wait) const {
  if (wait.holder == 0 || tid == wait.innermost_tid) return wait.holder;
  const auto holder = std::ranges::find_if(waits_, [&](const auto& other) {
    return other.second.pid == wait.pid && other.second.innermost_tid == wait.holder;
  });
  return holder != waits_.end() ? holder->first : 0;
}

// A runtime is known by its table. A process may have been waiting since before any was compiled, so a file
// that is named like one is worth waiting for.
StackReader::RuntimeSearch OpenWaits::find_runtime(const Mappings& mappings) {
  StackReader::RuntimeSearch search;
  if (!mappings) return search;
  for (const wick_mapping& mapping : *mappings) {
    const std::shared_ptr<const MappedFile> file = files_.use(mapping.file);
    if (file && runtime_named_like(file->path()) != nullptr)
      search.is_pending |= files_.table_of(mapping.file).state == WICK_TABLE_MISSING;
    const wick_runtime_facts* const facts = files_.facts_of(mapping.file);
    const uint64_t base =
        facts != nullptr && facts->unknown_version == 0 ? wick_runtime_base(facts, &mapping) : 0;
    if (base == 0) continue;
    std::optional<MappedRuntime>& found = is_engine(facts->kind) ? search.engine : search.interpreter;
    if (!found) found = {*facts, base, files_.resolve(mapping.file), mapping};
  }
  if (!search.engine) return search;
  search.pool = files_.pool();
  for (const wick_mapping& mapping : *mappings) {
    search.tables[mapping.file] = files_.known_table_of(mapping.file);
    search.is_pending |= files_.is_awaited(mapping.file);
  }
  return search;
}

void OpenWaits::scan(Scan scan, std::function<void(std::vector<Count>)> done) {
  describe_new_waits(scan);
  reader_.read_all([this, scan, done = std::move(done)] { done(report_known_waits(scan)); });
}

void OpenWaits::describe_new_waits(Scan scan) {
  const std::string bytes =
      feed_.describe_open_waits(scan == Scan::kUnusual ? WICK_SCAN_DESCRIBE_UNUSUAL : WICK_SCAN_DESCRIBE);
  absl::flat_hash_map<uint64_t, std::shared_ptr<const Stack>> kernel_stacks;  // A pool's threads share one.
  absl::flat_hash_map<uint32_t, Mappings> mappings;
  for (std::string_view output = bytes; !output.empty();) {
    if (std::string_view ahead = output; take<__u32>(ahead) == WICK_SCAN_PROCESS) {
      const auto process = take<wick_process_record>(output);
      mappings[process.pid] = sort_mappings(take_many<wick_mapping>(output, process.count));
      continue;
    }
    const auto record = take<wick_wait_record>(output);
    Wait& wait = waits_[record.tid];
    const auto kernel = finished_stack(take_many<uint64_t>(output, record.kernel_depth), WICK_END_ROOT);
    wait = {record.wait, kernel_stacks.try_emplace(kernel->hash, kernel).first->second};
    wait.pid = record.pid;
    wait.innermost_tid = record.innermost_tid;
    if (record.end == WICK_END_NOT_YET) {
      wait.user = stack_not_read();
      wait.mappings = mappings[record.pid];
      reader_.add(record, wait.mappings);
    } else if (record.end != WICK_END_ROOT) {
      wait.user = finished_stack({}, static_cast<wick_end>(record.end));
    }
  }
}

std::vector<Count> OpenWaits::report_known_waits(Scan scan) {
  const std::vector<wick_open_count_record> records =
      feed_.report_open_waits(scan == Scan::kCredit ? WICK_SCAN_CREDIT : WICK_SCAN_SNAPSHOT);
  std::vector<Count> counts;
  absl::flat_hash_set<uint32_t> noted;
  for (const wick_open_count_record& record : records) {
    if ((record.key.flags & WICK_THINNED) != 0) continue;
    Count& count =
        counts.emplace_back(Count{record.key, {.amount = record.nanoseconds}, nullptr, stack_not_read()});
    if (record.stall.began != 0) {
      count.stall = record.stall;
    } else {
      count.key.flags &= ~WICK_ONGOING;  // A short wait, as the hooks stop.
    }
    const auto wait = waits_.find(record.key.tid);
    if (wait == waits_.end() || wait->second.began != record.wait) continue;
    count.kernel = wait->second.kernel;
    count.user = wait->second.user;
    if (count.key.kind == WICK_KIND_BLOCKED) count.holder = holder_for(record.key.tid, wait->second);
    wait->second.scans_missed = 0;
    if (count.user && wait->second.mappings)
      note_sleeper(files_, record.key.tid, *count.user, *wait->second.mappings, noted);
  }
  absl::erase_if(waits_, [](auto& item) { return item.second.scans_missed++ > kMaxScansMissed; });
  if (scan == Scan::kCredit) crowded_ += records.size() - counts.size();
  add_crowds(counts, records);
  return counts;
}

}  // namespace wick
