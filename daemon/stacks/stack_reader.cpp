#include "daemon/stacks/stack_reader.h"

#include "base/abandonable.h"
#include "base/detached.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr size_t kBatchBytes = size_t{2} << 20;
constexpr auto kPatience = 200ms;  // With one batch, which takes about 2 ms.
constexpr auto kDeadline = 1s;     // For all.
constexpr auto kPause = 10ms;
constexpr size_t kMaxBatchesUnderWay = 64;

}  // namespace

struct StackReader::Batch {
  std::vector<Read> reads;
  std::optional<ThreadReader> threads;
};

void StackReader::add(const wick_wait_record& wait, Mappings mappings) {
  const auto [process, is_new] = processes_.try_emplace(wait.pid);
  process->second[wait.tid] = {wait, std::move(mappings)};
  if (is_new) ready_.push_back(wait.pid);
}

void StackReader::read_all(std::function<void()> done) {
  if (callers_.empty()) deadline_.set(kDeadline, [this] { release_callers(); });
  callers_.push_back(std::move(done));
  if (!awaited_) start_next();
}

void StackReader::release_callers() {
  deadline_.cancel();
  for (const auto& done : std::exchange(callers_, {})) done();
}

// Brings the first process that need not wait to the front, if there is one.
StackReader::RuntimeSearch StackReader::choose_next() {
  RuntimeSearch search;
  for (size_t tried = 0; tried < ready_.size(); ++tried) {
    search = consumer_.find_runtime(processes_[ready_.front()].begin()->second.mappings);
    if (!search.is_pending) break;
    ready_.push_back(ready_.front());
    ready_.pop_front();
  }
  return search;
}

void StackReader::start_next() {
  patience_.cancel();
  awaited_.reset();
  const RuntimeSearch search = choose_next();
  if (!ready_.empty() && (search.is_pending || consumer_.is_full())) {
    patience_.set(kPause, [this] { start_next(); });
  } else if (!ready_.empty() && batches_under_way_ < kMaxBatchesUnderWay &&
             start_batch(ready_.front(), search.runtime)) {
    awaited_ = ready_.front();
    ready_.pop_front();
    patience_.set(kPatience, [this] { start_next(); });
  } else {
    release_callers();
  }
}

bool StackReader::start_batch(uint32_t pid, const std::optional<MappedRuntime>& runtime) {
  Jobs& jobs = processes_[pid];
  auto batch = std::make_shared<Batch>();
  std::vector<ThreadReader::Thread> threads;
  size_t bytes = 0;
  for (const auto& [tid, job] : jobs) {
    batch->reads.push_back({tid, job.wait.wait, StackCopy(job.wait, job.mappings)});
    threads.push_back(
        {static_cast<pid_t>(tid), job.wait.innermost_tid, job.wait.walk.registers[WICK_SP], tid == pid});
    bytes += batch->reads.back().copy.bytes();
    if (bytes >= kBatchBytes) break;
  }
  if (runtime) batch->threads.emplace(*runtime, std::move(threads));
  const bool has_started = run_detached([this, pid, batch, gate = gate_] {
    run_abandonable([&] {
      for (Read& read : batch->reads) read.copy.read_from(static_cast<pid_t>(read.tid));
      if (batch->threads) batch->threads->read();
    });
    gate->post([this, pid, batch] { finish_batch(pid, *batch); });
  });
  if (!has_started)
    return false;  // The jobs stay for the next call, and their waits say that they were not read.
  for (const Read& read : batch->reads) jobs.erase(read.tid);
  ++batches_under_way_;
  return true;
}

void StackReader::finish_batch(uint32_t pid, Batch& batch) {
  --batches_under_way_;
  if (batch.threads) {
    for (auto& code : batch.threads->codes()) consumer_.take_code(std::move(code));
    for (size_t i = 0; batch.threads->stack(i) != nullptr; ++i)
      batch.reads[i].copy.set_runtime_stack(*batch.threads->stack(i));
  }
  for (Read& read : batch.reads) consumer_.take(std::move(read));
  if (processes_[pid].empty()) {
    processes_.erase(pid);
  } else {
    ready_.push_back(pid);
  }
  if (!awaited_ || awaited_ == pid) start_next();
}

}  // namespace wick
