#include "daemon/recorder/pipeline.h"

#include <algorithm>

#include "profile/transform/label_facts.h"

namespace wick {

Pipeline::Pipeline(EventLoop& loop, Feed& feed, const WallClock& clock,
                   std::shared_ptr<const MappedFile> vdso, const WorkerOptions& worker,
                   PipelineListener listener)
    : loop_(loop),
      listener_(std::move(listener)),
      collector_(loop, feed, std::move(vdso), worker),
      worker_(worker),
      window_(worker_, clock.at(last_progress_), last_progress_) {}

Result<std::unique_ptr<Pipeline>> Pipeline::start(EventLoop& loop, Feed& feed, const WallClock& clock,
                                                  WorkerOptions worker, PipelineListener listener) {
  std::shared_ptr<const MappedFile> vdso = WICK_TRY(MappedFile::vdso());
  worker.kernel_symbols = feed.kernel_symbols();
  return std::unique_ptr<Pipeline>(
      new Pipeline(loop, feed, clock, std::move(vdso), worker, std::move(listener)));
}

void Pipeline::drain(const DrainRequest& request) {
  collector_.drain(request.scan, request.taking, [this, request](Drain drain) {
    if (request.amend) request.amend(drain);
    account_for(drain, request.is_awaited());
    window_thread_.post([this, request, drain = std::move(drain)] { add_to_window(drain, request); });
  });
}

void Pipeline::account_for(Drain& drain, bool is_awaited) {
  // An awaited drain may hold the open waits, whose time has been credited and will not come again.
  if (!is_awaited && backlog_ > backlog_limit_) {
    for (const Count& count : std::exchange(drain.counts, {}))
      count_loss("backlog", std::max<uint64_t>(count.value.samples, 1));
    drain.open.reset();
    drain.sizes.reset();
  }
  for (const Count& count : drain.counts) {
    if (count.value.samples == 0) continue;
    totals_.samples += count.value.samples;
    const std::string_view reason = count.why_broken();
    if (!reason.empty()) totals_.broken[std::string(reason)] += count.value.samples;
  }
  if (!drain.counts.empty() || (drain.open && !drain.open->empty())) last_count_ = loop_.now();
  for (const auto& [cause, amount] : drain.lost) {
    if (cause != kThinnedIdleWaits) {
      count_loss(cause, amount);
    } else if (amount > 0) {
      note_unsampled({{cause, amount}});  // Routine on a large host.
    }
  }
  drain.lost = std::exchange(unreported_, {});
  backlog_ += drain.counts.size();
}

// On the window's thread.
void Pipeline::add_to_window(const Drain& drain, const DrainRequest& request) {
  if (request.before) request.before(window_);
  loop_.post_quietly([this, counts = drain.counts.size(), lost = window_.add(drain)] {
    backlog_ -= counts;
    note_progress();
    for (const auto& [cause, amount] : lost) totals_.lost[cause] += amount;
  });
  if (request.after) request.after(window_);
  if (const auto stored = request.store ? window_.store(request.store) : std::nullopt) {
    loop_.post([this, stored] {
      totals_.lost["detail"] += stored->rows_folded;
      totals_.lost[std::string(kFoldedStalls)] += stored->stalls_folded;
      collector_.set_parked_places(stored->parked_places);
      if (listener_.window_stored) listener_.window_stored(*stored);
    });
  }
  if (listener_.window_changed) listener_.window_changed(window_);
  if (request.done) loop_.post(request.done);
  if (listener_.window_filling && window_.has_begun_to_fill()) loop_.post(listener_.window_filling);
}

void Pipeline::post(WindowJob job) {
  window_thread_.post([this, job = std::move(job)] { job(window_); });
}

void Pipeline::set_limits(const MemoryPlan& plan) {
  backlog_limit_ = plan.backlog_counts();
  collector_.set_limits({plan.stack_copies, plan.epoch_stacks, backlog_limit_});
  post([plan](Window& window) { window.set_memory_limits(plan.window, plan.symbol_cache); });
}

void Pipeline::evict() {
  worker_.evict();
  collector_.evict();
}

void Pipeline::count_loss(const std::string& cause, uint64_t amount) {
  totals_.lost[cause] += amount;
  if (amount > 0) unreported_[cause] += amount;
}

void Pipeline::note_unsampled(const Losses& losses) {
  for (const auto& [cause, amount] : losses) unreported_[cause] += amount;
}

void Pipeline::check_progress() {
  const std::chrono::nanoseconds naming = worker_.cpu_time();
  if (std::exchange(naming_time_, naming) != naming) note_progress();
}

void Pipeline::note_progress() {
  last_progress_ = loop_.now();
  if (listener_.made_progress) listener_.made_progress();
}

std::chrono::nanoseconds Pipeline::worker_cpu_time() {
  return worker_.cpu_time() + collector_.files().worker().cpu_time();
}

Statistics Pipeline::statistics() {
  Statistics statistics = totals_;
  statistics.files = collector_.files().size();
  statistics.files_without_lines = worker_.usage().reduced_files;
  statistics.files_without_table = collector_.files().short_of_memory();
  for (const WorkerUsage& usage : {worker_.usage(), collector_.files().worker().usage()}) {
    statistics.daemon_bytes += usage.memory_bytes;
    statistics.worker_restarts += usage.restarts;
  }
  return statistics;
}

Vitals Pipeline::vitals() {
  Vitals vitals{.since_progress = loop_.now() - last_progress_, .runtimes = collector_.files().findings()};
  if (last_count_) vitals.since_count = loop_.now() - *last_count_;
  return vitals;
}

}  // namespace wick
