#include "daemon/stacks/file_table.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.h"
#include "daemon/kernel/map_sizes.h"
#include "runtimes/generated_code.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr auto kIdleLimit = 2min;
constexpr auto kRetryAfter = 60s;
constexpr auto kRetryAfterSignal = 2s;  // Someone killed or stopped the worker.
constexpr auto kRetryWithoutDescriptors = 2s;
// Evicting a table that is in use would only make two files evict each other.
constexpr auto kEvictableAfter = 5s;
constexpr size_t kCrowded = kMaxFiles * 3 / 4;

}  // namespace

FileTable::FileTable(EventLoop& loop, Feed& feed, std::function<void()> table_settled, WorkerOptions worker)
    : loop_(loop),
      feed_(feed),
      table_settled_(std::move(table_settled)),
      holds_(loop, file_descriptors_,
             {.ask_to_announce = [this](uint32_t id) { ask_to_announce(id); },
              .last_use = [this](uint32_t id) { return entries_.at(id).last_used; }}),
      pool_(feed.table_words()),
      worker_(std::move(worker)) {}

FileTable::~FileTable() { worker_.cancel(); }

void FileTable::add(const wick_file_record& record) {
  if (record.key.device == WICK_ANONYMOUS_DEVICE) {
    add(MappedFile::generated(record, jit_processes_.of(record)));
    Entry& entry = entries_[record.id];
    if (entry.file->jit_process()->is_closed()) entry.retry = now_ + kRetryWithoutDescriptors;
    return;
  }
  if (record.key.device == WICK_OTHER_VDSO_DEVICE) return add(MappedFile::other_vdso(record));
  const uint32_t id = record.id;
  const auto known = entries_.find(id);
  std::shared_ptr<const MappedFile> earlier;
  if (known == entries_.end() || !may_be_same_version(known->second.key, record.key)) {
    holds_.release(id);
    earlier = last_like(record.key);
    add(MappedFile::announced(record));
  }
  Entry& entry = entries_[id];
  entry.shared.announce_again = 0;
  entry.last_used = now_;
  if (!entry.retired) holds_.hold(*entry.file, record);
  if (earlier) compare(std::move(earlier), record);
}

std::shared_ptr<const MappedFile> FileTable::last_like(const wick_file_key& key) const {
  std::shared_ptr<const MappedFile> last;
  for (const auto& [id, entry] : entries_) {
    if (entry.retired || entry.is_being_compared || !may_be_same_version(entry.key, key)) continue;
    if (!last || id > last->id()) last = entry.file;
  }
  return last;
}

void FileTable::compare(std::shared_ptr<const MappedFile> earlier, const wick_file_record& record) {
  Entry& entry = entries_.at(record.id);
  entry.is_being_compared = true;
  comparer_.post([this, earlier = std::move(earlier), later = entry.file, record] {
    const auto same_as = earlier->goes_on_as(*later) ? std::optional(earlier->id()) : std::nullopt;
    loop_.post([this, same_as, record] { settle_comparison(same_as, record); });
  });
}

void FileTable::settle_comparison(std::optional<uint32_t> same_as, const wick_file_record& record) {
  const auto later = entries_.find(record.id);
  if (later == entries_.end()) return;
  later->second.is_being_compared = false;
  const bool is_wanted = std::exchange(later->second.requested, false);
  const auto earlier = same_as ? entries_.find(*same_as) : entries_.end();
  if (earlier != entries_.end() && !earlier->second.retired && !later->second.retired)
    merge_into(earlier->second, record);
  if (is_wanted) table_of(record.id);
  table_settled_();
}

void FileTable::merge_into(Entry& earlier, const wick_file_record& record) {
  feed_.withdraw(earlier.key);
  earlier.key = record.key;
  earlier.shared.announce_again = 0;
  earlier.last_used = now_;
  holds_.hold(*earlier.file, record);
  publish(earlier);
  if (earlier.shared.table.runtime != 0) ++std::atomic_ref(feed_.control().interpreters);
  aliases_[record.id] = {earlier.shared.id, now_};
  holds_.release(record.id);
  entries_.erase(record.id);
}

uint32_t FileTable::resolve(uint32_t id) {
  const auto alias = aliases_.find(id);
  if (alias == aliases_.end()) return id;
  alias->second.last_used = now_;
  return alias->second.id;
}

std::vector<HealthFinding> FileTable::findings() const {
  std::vector<HealthFinding> findings;
  for (const auto& [id, entry] : entries_) {
    const std::string version = unknown_version_in(facts_in(pool(), entry.shared.table));
    if (version.empty() || entry.retired) continue;
    findings.push_back({Level::kWarning, version,
                        "is not supported, and runs from " + printable(entry.file->path()),
                        "its stacks lack its own functions, unless it writes a perf map",
                        "upgrade Wick, or use a runtime that it supports"});
  }
  if (file_descriptors_.ran_out_within(1min) || jit_descriptors_.ran_out_within(1min)) {
    findings.push_back(
        {Level::kWarning, "open files",
         fmt::format("a limit of {} is too low for the running programs", descriptor_shares().limit),
         "function names may be missing for JIT-compiled code, and for programs that are deleted as they "
         "exit",
         "raise the limit on open files: `ulimit -n`, or LimitNOFILE for a service"});
  }
  return findings;
}

void FileTable::add(std::shared_ptr<const MappedFile> file) {
  const uint32_t id = file->id();
  const wick_file_key key = file->key();
  aliases_.erase(id);
  entries_[id] = {.file = std::move(file), .key = key, .shared = {.id = id}, .last_used = now_};
  if (id == WICK_VDSO_FILE) publish(entries_[id]);
}

std::shared_ptr<const MappedFile> FileTable::use(uint32_t id) {
  const auto found = entries_.find(resolve(id));
  if (found == entries_.end()) return nullptr;
  found->second.last_used = now_;
  return found->second.file;
}

wick_file FileTable::known_table_of(uint32_t id) {
  if (id == WICK_NO_FILE) return {.state = WICK_TABLE_READY};
  const auto found = entries_.find(resolve(id));
  if (found == entries_.end()) return {.state = WICK_TABLE_FAILED};
  if (found->second.file->jit_process()) return {.id = id, .state = WICK_TABLE_READY, .is_generated = 1};
  return found->second.shared;
}

wick_file FileTable::table_of(uint32_t id) {
  const wick_file known = known_table_of(id);
  const auto found = entries_.find(resolve(id));
  if (found == entries_.end()) return known;
  Entry& entry = found->second;
  entry.last_used = now_;
  if (known.state == WICK_TABLE_MISSING && !std::exchange(entry.requested, true) &&
      !entry.is_being_compared) {
    const Runtime* const runtime = runtime_named_like(entry.file->path());
    // Other tables that are wanted meanwhile go between the two.
    const bool has_facts_first = runtime != nullptr && runtime->step != nullptr && known.table.runtime == 0;
    compiler_.post([this, has_facts_first, file = entry.file] {
      compile(*file, !has_facts_first);
      if (has_facts_first) compiler_.post([this, file] { compile(*file, true); });
    });
  }
  return known;
}

bool FileTable::is_awaited(uint32_t id) {
  const auto found = entries_.find(resolve(id));
  return found != entries_.end() && found->second.requested;
}

const wick_runtime_facts* FileTable::facts_of(uint32_t id) {
  return facts_in(pool(), known_table_of(id).table);
}

// On the compiler's thread, which can afford to wait while the memory grows.
void FileTable::compile(const MappedFile& file, bool is_whole) {
  Result<UnwindTable> table = file.read([&](const CodeFile& code) {
    Result<UnwindTable> compiled = is_whole
                                       ? worker_.unwind_table(code, feed_.table_words().size_bytes() / 8 * 7)
                                       : worker_.runtime_facts(code);
    worker_.forget(code.id);
    return compiled;
  });
  const size_t room = table ? TablePool::room_for(table->words.size()) : 0;
  const size_t promised = room_promised_ += room;
  if (const Result<> grown = feed_.grow_tables(pool_end_ + promised); table && !grown)
    table = Failure(grown.error());
  loop_.post([this, room, is_whole, id = file.id(), table = std::move(table)] {
    is_whole ? install(id, table) : install_facts(id, table);
    pool_end_ = pool_.end();
    room_promised_ -= room;
    table_settled_();
  });
}

void FileTable::install_facts(uint32_t id, const Result<UnwindTable>& table) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.shared.table.start != 0 || !table ||
      table->layout.runtime == 0)
    return;
  const Result<uint32_t> start = make_room_for(table->words);
  if (!start) return;
  found->second.shared.table = {.start = *start, .runtime = table->layout.runtime};
  publish(found->second);
  ++std::atomic_ref(feed_.control().interpreters);
}

void FileTable::install(uint32_t id, const Result<UnwindTable>& table) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  entry.requested = false;
  const uint32_t earlier = entry.shared.table.start;
  const Result<uint32_t> start =
      table.and_then([this](const UnwindTable& t) { return make_room_for(t.words); });
  if (start) {
    entry.shared.state = WICK_TABLE_READY;
    entry.shared.table = table->layout;
    entry.shared.table.start = *start;
  } else {
    // Programs that are built, run for a moment and deleted are common, and their stacks say what happened.
    spdlog::log(entry.file->failed_to_open() ? spdlog::level::debug : spdlog::level::warn,
                "stacks will be cut off at {}: {}", printable(entry.file->path()),
                Error{printable(start.error().message), printable(start.error().fix)}.text());
    entry.shared.state = WICK_TABLE_FAILED;
    entry.short_of_memory = start.error().code == ENOMEM;
    entry.retry = now_ + (start.error().code == EINTR ? kRetryAfterSignal : kRetryAfter);
  }
  publish(entry);
  if (entry.shared.table.runtime != 0) ++std::atomic_ref(feed_.control().interpreters);
  if (!start || earlier == 0) return;
  feed_.wait_for_programs();
  pool_.erase(earlier);
}

Result<uint32_t> FileTable::make_room_for(std::span<const uint32_t> words) {
  while (true) {
    if (const std::optional<uint32_t> start = pool_.insert(words)) return *start;
    Entry* oldest = nullptr;
    for (auto& [id, entry] : entries_) {
      if (id == WICK_VDSO_FILE || entry.shared.state != WICK_TABLE_READY) continue;
      if (oldest == nullptr || entry.last_used < oldest->last_used) oldest = &entry;
    }
    if (oldest == nullptr || now_ - oldest->last_used < kEvictableAfter) {
      return fail("the memory for unwind tables is full, and every table is in use",
                  "raise budget.memory and restart wickd", ENOMEM);
    }
    const uint32_t start = oldest->shared.table.start;
    oldest->shared = {.id = oldest->shared.id,
                      .state = WICK_TABLE_MISSING,
                      .announce_again = oldest->shared.announce_again};
    publish(*oldest);
    feed_.wait_for_programs();
    pool_.erase(start);
  }
}

size_t FileTable::short_of_memory() const {
  return std::ranges::count_if(entries_, [](const auto& item) { return item.second.short_of_memory; });
}

void FileTable::publish(const Entry& entry) const {
  if (!entry.retired) feed_.publish(entry.key, entry.shared);
  outdate_kept_mappings();
}

void FileTable::ask_to_announce(uint32_t id) {
  Entry& entry = entries_.at(id);
  entry.shared.announce_again = 1;
  publish(entry);
}

void FileTable::retire(Entry& entry) {
  holds_.release(entry.shared.id);
  feed_.withdraw(entry.key);
  entry.retired = true;
  outdate_kept_mappings();
}

void FileTable::outdate_kept_mappings() const { ++std::atomic_ref(feed_.control().files_version); }

Released FileTable::forget_unused() {
  now_ = loop_.now();
  outdate_kept_mappings();  // A file can be overwritten while it is mapped.
  retire_unused();
  for (DescriptorPool* pool : {&file_descriptors_, &jit_descriptors_})
    pool->resize(descriptor_shares().programs / 2);
  Released released = holds_.tidy();
  jit_processes_.tidy(released);
  return released;
}

void FileTable::retire_unused() {
  absl::erase_if(aliases_, [this](const auto& item) { return now_ - item.second.last_used > kIdleLimit; });
  absl::erase_if(entries_, [this](const auto& item) {
    const Entry& entry = item.second;
    if (entry.retired && entry.shared.table.start != 0) pool_.erase(entry.shared.table.start);
    return entry.retired;
  });

  std::vector<Entry*> kept;
  for (auto& [id, entry] : entries_) {
    if (id == WICK_VDSO_FILE) {
      if (now_ > entry.retry) add(entry.file);
    } else if (now_ - entry.last_used > kIdleLimit || now_ > entry.retry ||
               (entry.shared.state != WICK_TABLE_READY && entry.file->failed_to_open())) {
      retire(entry);
    } else {
      kept.push_back(&entry);
    }
  }
  if (kept.size() <= kCrowded) return;
  std::ranges::sort(kept, std::ranges::greater(), &Entry::last_used);
  for (Entry* entry : std::span(kept).subspan(kCrowded)) retire(*entry);
}

}  // namespace wick
