#include "daemon/stacks/collector.h"

#include <bit>

#include "daemon/stacks/cgroup.h"
#include "daemon/stacks/kernel_path.h"
#include "daemon/stacks/subjects.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// Each epoch makes the kernel side send its hot stacks again, and lets the daemon forget all others.
constexpr auto kEpochLength = 30s;

constexpr std::array<const char*, WICK_LOSSES> kLossNames = {
    "timer_skipped", "counts_full", "targets_full", "threads",         "resumes", "counter_reads",
    "traced_calls",  "mpi_sizes",   kThinnedStalls, kThinnedIdleWaits, "exits"};

bool is_finished(const Count& count) { return !count.user || count.user->end != WICK_END_NOT_YET; }

bool has_lost_subject(const Count& count) { return count.key.subject == WICK_LOST_SUBJECT; }

// A snapshot is a moment older than its drain. Whatever ended in that moment is among the drain's counts.
void extend(Count& open, uint64_t end) {
  if (end <= open.stall.end || open.stall.end <= open.stall.from) return;
  const uint64_t threads = open.value.amount / (open.stall.end - open.stall.from);
  open.value.amount += threads * (end - std::exchange(open.stall.end, end));
}

}  // namespace

Collector::Collector(EventLoop& loop, Feed& feed, std::shared_ptr<const MappedFile> vdso,
                     WorkerOptions worker, NameSearcher search_names)
    : loop_(loop),
      feed_(feed),
      files_(
          loop, feed,
          [this] {
            stacks_.resume_walks();
            pass_on_finished_drains();
          },
          std::move(worker)),
      container_namer_(std::move(search_names)),
      open_waits_(loop, feed, files_, stacks_, thread_names_) {
  files_.add(std::move(vdso));
  files_.table_of(WICK_VDSO_FILE);  // Also starts the worker before the first sample needs it.
  feed.set_reader([this](wick_record_type type, const void* record, size_t) { read(type, record); });
}

void Collector::set_limits(const CollectorLimits& limits) {
  limits_ = limits;
  stacks_.set_waiting_limit(limits.stack_copies);
}

void Collector::set_parked_places(std::span<const uint64_t> places) {
  const std::span slots(feed_.control().parked_places);
  std::ranges::fill(slots, 0);
  for (const uint64_t place : places) slots[place % slots.size()] = place >> 32;
}

void Collector::evict() {
  epoch_began_ = {};
  files_.worker().evict();
}

void Collector::read(wick_record_type type, const void* record) {
  if (type == WICK_RECORD_FAULT) {
    const auto& fault = *static_cast<const wick_fault_record*>(record);
    memory_.note_fault(fault, fault.weight != 0 ? std::optional(look_up({.key = fault.key})) : std::nullopt);
  } else if (type == WICK_RECORD_WRITE) {
    const auto& write = *static_cast<const wick_write_record*>(record);
    memory_.note_write(write, look_up({.key = write.key}));
  } else if (type == WICK_RECORD_STACK) {
    stacks_.add(*static_cast<const wick_stack_record*>(record));
  } else if (type == WICK_RECORD_PAGE) {
    stacks_.add(*static_cast<const wick_page_record*>(record));
  } else if (type == WICK_RECORD_MAPPINGS) {
    stacks_.add(*static_cast<const wick_mappings_record*>(record));
  } else if (type == WICK_RECORD_RUNTIME) {
    stacks_.add(*static_cast<const wick_runtime_record*>(record));
  } else if (type == WICK_RECORD_CODE) {
    stacks_.add(*static_cast<const wick_code_record*>(record));
  } else if (type == WICK_RECORD_THREAD_NAME) {
    thread_names_.add(*static_cast<const wick_code_record*>(record));
  } else if (type == WICK_RECORD_CGROUP) {
    add_cgroup(*static_cast<const wick_cgroup_record*>(record));
  } else if (type == WICK_RECORD_SUBJECT) {
    const auto& subject = *static_cast<const wick_subject_record*>(record);
    subjects_.add(subject.id, subject.epoch, std::make_shared<const WaitSubject>(subject_in(subject)),
                  2 * (sizeof(WaitSubject) + subject.path_size));
  } else if (type == WICK_RECORD_FILE) {
    const auto& file = *static_cast<const wick_file_record*>(record);
    files_.add(file);
    // If all its stacks break off in other code, no walk would ask for it.
    if (file.is_stacked == 0 && runtime_named_like(path_in(file)) != nullptr) files_.table_of(file.id);
  } else if (type == WICK_RECORD_TRACE && take_trace_record_) {
    take_trace_record_(*static_cast<const wick_trace_record*>(record));
  }
}

void Collector::add_cgroup(const wick_cgroup_record& record) {
  Cgroup cgroup = Cgroup::at(path_in(record));
  cgroup.name_slot = container_namer_.find(cgroup.ids(), record.id);
  cgroups_.add(record.id, record.epoch, std::make_shared<const Cgroup>(std::move(cgroup)),
               2 * (sizeof(Cgroup) + record.path_size));
}

void Collector::drain(std::optional<Scan> scan, std::function<void()> taking,
                      std::function<void(Drain)> done) {
  auto then = [this, scan, taking = std::move(taking), done = std::move(done)](std::vector<Count> open) {
    if (taking) taking();
    take(scan, std::move(open), done);
  };
  scan ? open_waits_.scan(*scan, std::move(then)) : then({});
}

void Collector::take(std::optional<Scan> scan, std::vector<Count> open, std::function<void(Drain)> done) {
  const auto now = loop_.now();
  const bool new_epoch = now - epoch_began_ > kEpochLength ||
                         stacks_.bytes() + cgroups_.bytes() + subjects_.bytes() > limits_.epoch_stacks;
  if (new_epoch) epoch_began_ = now;

  const FeedBatch batch = feed_.take_counts(new_epoch);
  Drain drain{.time = batch.time, .has_credited = scan == Scan::kCredit};
  if (batch.has_sizes) drain.sizes.emplace();
  drain.counts.reserve(batch.counts.size() + (scan == Scan::kCredit ? open.size() : 0));
  for (const wick_count_record& record : batch.counts) drain.counts.push_back(look_up(record));
  thinned_.complete(drain.counts, now);
  const WallTime wall_time(batch.time.time_since_epoch() + feed_.control().wall_clock_offset * 1ns);
  memory_.set_growth(feed_.control().samples_faults != 0);
  memory_.amend(drain, cgroups_, second_of(wall_time - 100ms));
  for (const Count& count : drain.counts) {
    if ((count.key.flags & WICK_THINNED) != 0 || count.key.kind == WICK_KIND_RSS_GROWTH) use_files_of(count);
  }
  for (Count& count : open) {
    count.program = files_.use(count.key.program);
    count.cgroup = cgroups_.find(count.key.cgroup);
    count.subject = subjects_.find(count.key.subject);
    count.thread = thread_names_.use(count.key);
  }
  if (scan == Scan::kCredit) {
    std::ranges::move(open, std::back_inserter(drain.counts));
  } else if (scan) {
    for (Count& count : open) extend(count, wall_time.time_since_epoch().count());
    drain.open = std::move(open);
  }
  drain.lost = new_losses(batch);
  drain.lost["files_and_peers"] = std::ranges::count_if(drain.counts, has_lost_subject);
  size_t held_counts = 0;
  for (const HeldDrain& held : held_) held_counts += held.drain.counts.size();
  if (held_counts > limits_.held_counts) stacks_.end_walks();
  held_.push_back({std::move(drain), std::move(done)});

  stacks_.resume_walks();
  stacks_.forget_other_epochs(batch.epoch);
  if (new_epoch) cgroups_.forget_other_epochs(batch.epoch);
  if (new_epoch) subjects_.forget_other_epochs(batch.epoch);
  if (new_epoch) thread_names_.forget_unused();
  held_.back().drain.released = files_.forget_unused();
  pass_on_finished_drains();
}

Count Collector::look_up(const wick_count_record& record) {
  Count count{record.key,
              record.count,
              stacks_.find(record.key.kernel_stack),
              stacks_.find(record.key.user_stack),
              files_.use(record.key.program),
              stacks_.find(record.key.waker_stack),
              cgroups_.find(record.key.cgroup)};
  count.subject = subjects_.find(record.key.subject);
  count.thread = thread_names_.use(record.key);
  if (record.key.kind == WICK_KIND_LOCK)
    count.lock_file = files_.use(std::bit_cast<wick_futex>(record.key.other).file);
  if (record.stall.began != 0) count.stall = record.stall;
  use_files_of(count);
  return count;
}

void Collector::use_files_of(const Count& count) {
  if (!count.user) return;
  for (const auto& file : count.user->files) files_.use(file->id());
}

Losses Collector::new_losses(const FeedBatch& batch) {
  Losses losses;
  for (size_t cause = 0; cause < WICK_LOSSES; ++cause)
    losses[kLossNames[cause]] = batch.lost[cause] - std::exchange(losses_seen_[cause], batch.lost[cause]);
  losses["crowded_waits"] = open_waits_.take_crowded();
  stacks_.take_losses(losses);
  return losses;
}

void Collector::pass_on_finished_drains() {
  while (!held_.empty()) {
    HeldDrain& first = held_.front();
    for (; first.finished < first.drain.counts.size(); ++first.finished) {
      if (!is_finished(first.drain.counts[first.finished])) return;
    }
    if (first.drain.open && !std::ranges::all_of(*first.drain.open, is_finished)) return;
    HeldDrain finished = std::move(first);
    held_.pop_front();
    finished.done(std::move(finished.drain));
  }
}

}  // namespace wick
