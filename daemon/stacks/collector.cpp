#include "daemon/stacks/collector.h"

#include <bit>

#include <sys/epoll.h>

#include "daemon/kernel/programs.h"
#include "daemon/kernel/target_filter.h"
#include "daemon/stacks/cgroup.h"
#include "daemon/stacks/kernel_path.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// Each epoch makes the kernel side send its hot stacks again, and lets the daemon forget all others.
constexpr auto kEpochLength = 30s;

constexpr std::array<const char*, WICK_LOSSES> kLossNames = {"timer_skipped", "counts_full",  "targets_full",
                                                             "threads",       "resumes",      "counter_reads",
                                                             "python_frames", "traced_calls", "mpi_sizes"};

bool is_finished(const Count& count) { return !count.user || count.user->end != WICK_END_NOT_YET; }

}  // namespace

Collector::Collector(EventLoop& loop, const Programs& programs, TargetFilter& targets, WorkerOptions worker)
    : loop_(loop),
      programs_(programs),
      targets_(targets),
      files_(
          loop, programs,
          [this] {
            stacks_.resume_walks();
            pass_on_finished_drains();
          },
          std::move(worker)),
      open_waits_(loop, programs, files_, stacks_, [this] { feed_->read_ring(); }) {}

Collector::~Collector() {
  if (feed_) loop_.unwatch(feed_->fd());
}

Result<std::unique_ptr<Collector>> Collector::start(EventLoop& loop, const Programs& programs,
                                                    TargetFilter& targets, WorkerOptions worker) {
  std::unique_ptr<Collector> collector(new Collector(loop, programs, targets, std::move(worker)));
  Collector* self = collector.get();
  self->files_.add(WICK_TRY(MappedFile::vdso()));
  self->files_.table_of(WICK_VDSO_FILE);  // Also starts the worker before the first sample needs it.
  self->feed_ = WICK_TRY(
      Feed::open(programs, [self](wick_record_type type, const void* record) { self->read(type, record); }));
  WICK_CHECK(
      loop.watch(self->feed_->fd(), EPOLLIN | EPOLLET, [self](uint32_t) { self->feed_->read_ring(); }));
  return collector;
}

void Collector::set_limits(const CollectorLimits& limits) {
  limits_ = limits;
  stacks_.set_waiting_limit(limits.stack_copies);
}

void Collector::evict() {
  epoch_began_ = {};
  files_.evict_worker();
}

void Collector::read(wick_record_type type, const void* record) {
  if (type == WICK_RECORD_STACK) {
    stacks_.add(*static_cast<const wick_stack_record*>(record));
  } else if (type == WICK_RECORD_PAGE) {
    stacks_.add(*static_cast<const wick_page_record*>(record));
  } else if (type == WICK_RECORD_MAPPINGS) {
    stacks_.add(*static_cast<const wick_mappings_record*>(record));
  } else if (type == WICK_RECORD_PYTHON) {
    stacks_.add(*static_cast<const wick_python_record*>(record));
  } else if (type == WICK_RECORD_CODE) {
    stacks_.add(*static_cast<const wick_code_record*>(record));
  } else if (type == WICK_RECORD_CGROUP) {
    const auto& cgroup = *static_cast<const wick_cgroup_record*>(record);
    cgroups_.add(cgroup.id, cgroup.epoch, std::make_shared<const Cgroup>(Cgroup::at(path_in(cgroup))),
                 2 * (sizeof(Cgroup) + cgroup.path_size));
  } else if (type == WICK_RECORD_FILE) {
    const auto& file = *static_cast<const wick_file_record*>(record);
    files_.add(file);
    // If all its stacks break off in other code, no walk would ask for it.
    if (file.is_stacked == 0 && is_named_like_python(path_in(file))) files_.table_of(file.id);
  } else if (type == WICK_RECORD_TRACE && take_trace_record_) {
    take_trace_record_(*static_cast<const wick_trace_record*>(record));
  }
}

void Collector::drain_with_open_waits(std::function<void()> credited, std::function<void(Drain)> done) {
  open_waits_.credit(
      [this, credited = std::move(credited), done = std::move(done)](std::vector<Count> counts) {
        if (credited) credited();
        drain(std::move(counts), done);
      });
}

void Collector::drain(std::vector<Count> open_waits, std::function<void(Drain)> done) {
  const auto now = EventLoop::Clock::now();
  const bool new_epoch =
      now - epoch_began_ > kEpochLength || stacks_.bytes() + cgroups_.bytes() > limits_.epoch_stacks;
  if (new_epoch) epoch_began_ = now;

  Drain drain{.time = now};
  for (wick_count_record& record : feed_->drain(new_epoch)) {
    if (targets_.admits(record.key)) drain.counts.push_back(look_up(record));
  }
  drain.counts.reserve(drain.counts.size() + open_waits.size());
  for (Count& count : open_waits) {
    count.program = files_.use(count.key.program);
    count.cgroup = cgroups_.find(count.key.cgroup);
    if (targets_.admits(count.key)) drain.counts.push_back(std::move(count));
  }
  drain.lost = new_losses();
  size_t held_counts = 0;
  for (const HeldDrain& held : held_) held_counts += held.drain.counts.size();
  if (held_counts > limits_.held_counts) stacks_.end_walks();
  held_.push_back({std::move(drain), std::move(done)});

  stacks_.resume_walks();
  stacks_.forget_other_epochs(feed_->epoch());
  if (new_epoch) cgroups_.forget_other_epochs(feed_->epoch());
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
  if (record.key.kind == WICK_KIND_LOCK)
    count.lock_file = files_.use(std::bit_cast<wick_futex>(record.key.other).file);
  if (count.user) {
    for (const auto& file : count.user->files) files_.use(file->id());
  }
  return count;
}

Losses Collector::new_losses() {
  Losses losses;
  for (size_t cause = 0; cause < WICK_LOSSES; ++cause) {
    uint64_t total = 0;
    for (const wick_cpu& cpu : programs_.cpus()) total += cpu.lost[cause];
    losses[kLossNames[cause]] = total - std::exchange(losses_seen_[cause], total);
  }
  losses[kLossNames[WICK_LOST_PYTHON_FRAMES]] += stacks_.take_missed_python();
  return losses;
}

void Collector::pass_on_finished_drains() {
  while (!held_.empty()) {
    HeldDrain& first = held_.front();
    for (; first.finished < first.drain.counts.size(); ++first.finished) {
      if (!is_finished(first.drain.counts[first.finished])) return;
    }
    HeldDrain finished = std::move(first);
    held_.pop_front();
    finished.done(std::move(finished.drain));
  }
}

}  // namespace wick
