#include "daemon/kernel/bpf_feed.h"

#include <spdlog/spdlog.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include <atomic>

#include "base/clock.h"
#include "bpf/skeleton.h"
#include "daemon/events/open.h"
#include "daemon/kernel/perf_events.h"
#include "daemon/kernel/records.h"

namespace wick {

Result<std::unique_ptr<Feed>> BpfFeed::open(EventLoop& loop, const Programs& programs,
                                            TargetFilter& targets) {
  std::unique_ptr<BpfFeed> feed(new BpfFeed(loop, programs, targets));
  const auto read = [](void* context, void* record, size_t size) {
    BpfFeed& self = *static_cast<BpfFeed*>(context);
    const auto type = static_cast<wick_record_type>(*static_cast<const __u32*>(record));
    if (type == WICK_RECORD_COUNT) {
      self.counts_.push_back(*static_cast<const wick_count_record*>(record));
    } else {
      self.reader_(type, record, size);
    }
    return 0;
  };
  const int ring = bpf_map__fd(programs.skeleton().maps.ring);
  feed->ring_ = ring_buffer__new(ring, read, feed.get(), nullptr);
  if (feed->ring_ == nullptr) return fail_errno("cannot map the BPF ring buffer");
  // It signals only for records that should not wait for the next drain.
  WICK_CHECK(loop.watch(ring, EPOLLIN | EPOLLET, [self = feed.get()](uint32_t) { self->read_ring(); }));
  return std::unique_ptr<Feed>(std::move(feed));
}

BpfFeed::~BpfFeed() {
  loop_.unwatch(bpf_map__fd(programs_.skeleton().maps.ring));
  ring_buffer__free(ring_);
}

void BpfFeed::read_ring() { ring_buffer__consume(ring_); }

// On arm64 the hit comes before the write, and kernels before 6.6 would repeat it for ever.
bool BpfFeed::watch_writes([[maybe_unused]] std::span<const WatchedWord> words) {
  watchpoints_.clear();
  control().watched_tid = words.empty() ? 0 : words[0].tid;
#ifdef WICK_ARM64
  return false;
#else
  // The first event on a thread patches the kernel, which interrupts every CPU.
  if (std::ranges::any_of(programs_.cpus(), &wick_cpu::is_left_alone)) return false;
  const int program = bpf_program__fd(programs_.skeleton().progs.on_event);
  std::vector<Fd> links;  // Each holds its event.
  for (const WatchedWord& word : words) {
    const Result<Fd> event = open_watchpoint(static_cast<pid_t>(word.tid), word.address);
    if (!event ||
        !links.emplace_back(attach_to_event(program, *event, word.address << 8 | WICK_WATCHPOINT)) ||
        ::ioctl(event->get(), PERF_EVENT_IOC_REFRESH, kMostWatchedWrites) != 0)
      return false;
  }
  watchpoints_ = std::move(links);
  return true;
#endif
}

// Once a second, or as often as 0.05% of the machine allows. The cheaper of two scans sets that pace.
bool BpfFeed::read_sizes() {
  using namespace std::chrono_literals;
  if (control().watches_processes == 0 || loop_.now() < next_sizes_) return false;
  const std::chrono::nanoseconds before = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const Result<std::string> bytes = iterate(programs_.skeleton().progs.scan_sizes);
  const std::chrono::nanoseconds cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - before;
  const auto paid_off =
      std::min(cost, std::exchange(sizes_cost_, cost)) * 2000 / std::ssize(programs_.cpus());
  next_sizes_ = loop_.now() + std::clamp<std::chrono::nanoseconds>(paid_off, 1s, 30s) - 200ms;
  if (!bytes) {
    spdlog::error("the sizes of processes are out of date: {}", bytes.error().text());
    return false;
  }
  std::string_view output = *bytes;
  std::ranges::move(take_many<wick_count_record>(output), std::back_inserter(counts_));
  return true;
}

FeedBatch BpfFeed::take_counts(bool begin_new_epoch) {
  FeedBatch batch{.has_sizes = read_sizes()};
  batch.time = loop_.now();
  const std::atomic_ref active(control().active);
  const __u32 ended = active.load();
  active.store((ended ^ 1) + (begin_new_epoch ? 2 : 0));
  batch.epoch = active.load() >> 1;
  wait_for_programs();
  // A program that writes to the new map may hold a place in the ring ahead of the last records for the old
  // one, and hide them.
  wait_for_programs();
  read_ring();
  const auto& maps = programs_.skeleton().maps;
  const Result<> emptied = for_each_entry<wick_count_key, wick_count>(
      bpf_map__fd(ended % 2 == 1 ? maps.odd_counts : maps.even_counts), bpf_map_lookup_and_delete_batch,
      [this](const auto& key, const auto& value) { counts_.push_back({WICK_RECORD_COUNT, key, value}); });
  if (!emptied)
    spdlog::error("reading the sample counts failed, and will be retried: {}", emptied.error().text());
  batch.counts = targets_.admitted(std::exchange(counts_, {}));
  for (const wick_cpu& cpu : programs_.cpus())
    std::ranges::transform(batch.lost, cpu.lost, batch.lost.begin(), std::plus());
  return batch;
}

std::string BpfFeed::scan_open_waits(wick_scan purpose) {
  if (control().threshold == 0 && control().counters == 0) return {};
  control().scan = purpose;
  ++control().scan_serial;
  Result<std::string> output = iterate(programs_.skeleton().progs.scan_open_waits);
  read_ring();
  if (!output)
    spdlog::error("waits still in progress will be counted in the next window: {}", output.error().text());
  return std::move(output).value_or("");
}

std::vector<wick_open_count_record> BpfFeed::report_open_waits(wick_scan purpose) {
  const std::string bytes = scan_open_waits(purpose);
  std::string_view output = bytes;
  return targets_.admitted(take_many<wick_open_count_record>(output));
}

void BpfFeed::publish(const wick_file_key& key, const wick_file& file) {
  if (file.id != WICK_VDSO_FILE) {
    bpf_map_update_elem(bpf_map__fd(programs_.skeleton().maps.files), &key, &file, BPF_EXIST);
    return;
  }
  wick_file& vdso = programs_.skeleton().bss->vdso;
  vdso.id = file.id;
  vdso.table = file.table;
  wait_for_programs();  // No program may see the state without the table.
  vdso.state = file.state;
}

void BpfFeed::withdraw(const wick_file_key& key) {
  bpf_map_delete_elem(bpf_map__fd(programs_.skeleton().maps.files), &key);
}

}  // namespace wick
