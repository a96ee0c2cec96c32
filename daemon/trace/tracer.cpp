#include "daemon/trace/tracer.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "bpf/skeleton.h"
#include "daemon/kernel/records.h"
#include "daemon/stacks/collector.h"

namespace wick {
namespace {

using std::chrono::nanoseconds;

constexpr size_t kMostRemarks = 8;

Result<> check_pids(const TraceRequest& request, bool is_in_namespace) {
  for (const pid_t pid : request.pids) {
    if (pid == ::getpid()) return fail_invalid("Wick cannot trace itself", "give another pid");
    if (pid == 1 && !is_in_namespace)
      return fail_invalid("tracing pid 1 would trace the whole host", "give the pid of a service");
    if (pid <= 0 || (::tgkill(pid, pid, 0) != 0 && errno != EPERM))
      return fail_invalid(fmt::format("there is no process {}", pid), "give a pid that `ps -e` lists");
  }
  return {};
}

}  // namespace

Tracer::Tracer(EventLoop& loop, const Programs& sampler, Collector& collector,
               std::shared_ptr<TracePrograms> programs)
    : loop_(loop),
      sampler_(sampler),
      collector_(collector),
      programs_(std::move(programs)),
      flags_(programs_->shared().flags),
      heap_([this](const auto& take) { programs_->scan_blocks(take); }) {
  // The ring is read in the middle of drains, so its records wait.
  collector_.on_trace_record([this](const wick_trace_record& record) {
    records_.push_back(record);
    if (!handling_.is_set()) handling_.set({}, [this] { handle_records(); });
  });
}

Result<std::unique_ptr<Tracer>> Tracer::start(EventLoop& loop, const Programs& programs, Collector& collector,
                                              const TraceRequest& request, WorkerOptions worker,
                                              const std::function<void()>& attached) {
  WICK_CHECK(check_pids(request, programs.skeleton().rodata->pid_namespace != 0));
  std::unique_ptr<Tracer> tracer(
      new Tracer(loop, programs, collector, WICK_TRY(TracePrograms::load(programs, request))));
  Tracer* self = tracer.get();
  if (request.heap || request.mpi) {
    self->hit_costs_ = WICK_TRY(self->programs_->measure_hits());
    programs.control().has_probes = 1;
    self->probes_.emplace(
        loop, collector, self->programs_, std::move(worker),
        [self] {
          self->collector_.read_ring();
          self->handle_records();
        },
        [self](pid_t pid, const ProbeAttacher::Outcome& outcome) { self->note(pid, outcome); });
  }
  const std::vector<pid_t> pids = WICK_TRY(self->programs_->follow(request));
  if (pids.empty())
    return fail_invalid("there is no program to trace there", "give the pid of a running one");
  const std::shared_ptr<void> last_one(nullptr, [&loop, attached](void*) { loop.post(attached); });
  self->attaching_ = last_one;
  for (const pid_t pid : pids) {
    self->ranks_[pid];
    if (self->probes_) self->probes_->attach(pid, !request.is_before_exec, [last_one] {});
  }
  return tracer;
}

Tracer::~Tracer() {
  programs_->shared().flags = 0;
  programs_->stop_following();
  sampler_.control().has_probes = 0;
  collector_.read_ring();
  handle_records();  // A held thread would otherwise wait out its time.
  collector_.on_trace_record(nullptr);
}

void Tracer::handle_records() {
  handling_.cancel();
  // Handling one can read more, and call this again.
  while (!records_.empty()) {
    const wick_trace_record record = records_.front();
    records_.pop_front();
    handle(record);
  }
}

void Tracer::handle(const wick_trace_record& record) {
  const auto pid = static_cast<pid_t>(record.pid);
  const bool is_probing = probes_ && programs_->shared().flags != 0;
  if (record.what >= WICK_MAPPED) return heap_.note(record);
  if (record.what == WICK_HELD_LOADING || record.what == WICK_HELD_SPAWNING)
    return is_probing ? probes_->hold(record) : programs_->release(static_cast<pid_t>(record.tid));
  if (record.what == WICK_MAIN_THREAD_ENDED) {
    if (is_probing)
      note(pid, {.faults = {"a main thread ended before its process, which may no longer be traced"}});
    return;
  }
  if (record.what != WICK_FORKED)
    endings_.push_back({loop_.now(), record.program, record.what == WICK_EXITED ? pid : 0});
  if (record.what != WICK_EXITED) ranks_[pid];
  if (!is_probing) return;
  // Probes belong to the thread that led the process when they were attached.
  if (record.what != WICK_EXECUTED || record.tid != record.pid) probes_->remove(pid);
  if (record.is_late == 0) return;
  if (attaching_.expired()) ++lost_["late_probes"];
  probes_->attach(pid, true, [] {});
}

void Tracer::note(pid_t pid, const ProbeAttacher::Outcome& outcome) {
  has_found_allocator_ |= outcome.has_allocator;
  for (const auto& [file, role] : outcome.heap_roles) untraced_.note_file(pid, file, role);
  has_found_mpi_ |= outcome.rank.has_value();
  if (outcome.rank && ranks_.contains(pid)) ranks_[pid] = outcome.rank;
  for (const std::string& fault : outcome.faults) {
    ++lost_["probes"];
    if (cost_.remarks.size() < kMostRemarks && std::ranges::count(cost_.remarks, fault) == 0)
      cost_.remarks.push_back(fault);
  }
}

void Tracer::stop() {
  programs_->shared().flags = 0;
  sampler_.wait_for_programs();
  const std::string bytes = iterate(programs_->skeleton().progs.trace_open_calls).value_or("");
  collector_.read_ring();
  for (std::string_view output = bytes; output.size() >= sizeof(wick_count_key) + sizeof(wick_count);) {
    open_calls_.push_back(
        collector_.look_up({.key = take<wick_count_key>(output), .count = take<wick_count>(output)}));
  }
  stopped_ = loop_.now();
}

void Tracer::add_open_calls(Drain& drain) {
  absl::flat_hash_map<uint32_t, std::shared_ptr<const Stack>> last_stacks;
  for (const Count& count : drain.counts) {
    if (count.user && count.key.kind <= WICK_KIND_BLOCKED) last_stacks[count.key.tid] = count.user;
  }
  for (Count& count : open_calls_) {
    count.user = last_stacks[count.key.tid];
    drain.counts.push_back(std::move(count));
  }
}

void Tracer::amend(Drain& drain, bool may_be_last, uint32_t second) {
  if (is_complete_) return;
  handle_records();
  is_complete_ = may_be_last && stopped_ && drain.time >= *stopped_;
  drain.traces = flags_;
  for (const auto& [cause, amount] : std::exchange(lost_, {})) drain.lost[cause] += amount;
  if (is_complete_) add_open_calls(drain);
  for (Count& count : drain.counts) {
    const auto process = ranks_.find(static_cast<pid_t>(count.key.pid));
    if (process != ranks_.end()) count.rank = process->second;
    if (process != ranks_.end() && count.key.kind == WICK_KIND_CPU) {
      cost_.cpu += nanoseconds(count.value.amount);
      if (count.kernel && (count.key.flags & WICK_IN_PROBE) != 0)
        sampled_cost_ += nanoseconds(count.value.amount);
    }
    if (count.key.kind == WICK_KIND_HEAP) heap_.note(count);
    untraced_.judge(count);
  }
  add_live_heap(drain, second);
}

// Of the programs that have ended, which it forgets.
void Tracer::add_live_heap(Drain& drain, uint32_t second) {
  std::set<uint32_t> ended;
  std::vector<pid_t> exited;
  std::erase_if(endings_, [&](const Ending& ending) {
    if (ending.time >= drain.time) return false;
    ended.insert(ending.program);
    exited.push_back(ending.exited);
    if (!programs_->is_followed(ending.exited)) ranks_.erase(ending.exited);
    return true;
  });
  if ((flags_ & WICK_TRACE_HEAP) == 0 || (ended.empty() && !is_complete_ && !heap_.has_grown())) return;
  for (Count& count : heap_.take([&](uint32_t program) { return is_complete_ || ended.contains(program); })) {
    count.key.second = second;
    untraced_.judge(drain.counts.emplace_back(std::move(count)));
  }
  for (const pid_t pid : exited) untraced_.report(pid, drain.lost);
  if (!is_complete_) return;
  // Only a static program without symbols has no allocator at all.
  if (!has_found_allocator_ && untraced_.seen().empty()) ++drain.lost[std::string(kStrippedHeap.cause)];
  untraced_.report_all(drain.lost);
}

bool Tracer::has_processes() const {
  return std::ranges::any_of(ranks_,
                             [this](const auto& process) { return programs_->is_followed(process.first); });
}

TraceCost Tracer::cost() const {
  TraceCost cost = cost_;
  for (const wick_trace_tally& tally : programs_->shared().tallies) {
    cost.hits += tally.hits[0] + tally.hits[1];
    cost.probes += nanoseconds(tally.nanoseconds + tally.hits[0] * hit_costs_[0].count() +
                               tally.hits[1] * hit_costs_[1].count());
    cost.short_waits += tally.short_waits;
    cost.short_wait_time += nanoseconds(tally.short_nanoseconds);
  }
  // Each is too low: hits cost more with cold caches, and samples miss the end of a hit.
  cost.probes = std::max(cost.probes, sampled_cost_);
  if (probes_) cost.held = probes_->held();
  for (const UntracedHeap* heap : untraced_.seen()) cost.remarks.push_back(heap->text());
  if ((flags_ & WICK_TRACE_HEAP) != 0 && !has_found_allocator_ && untraced_.seen().empty())
    cost.remarks.emplace_back(
        "no traced process has a function named malloc; a static program needs its symbols");
  if ((flags_ & WICK_TRACE_MPI) != 0 && !has_found_mpi_)
    cost.remarks.emplace_back("no traced process has loaded Open MPI or MPICH");
  return cost;
}

}  // namespace wick
