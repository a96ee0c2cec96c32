#include "daemon/stacks/stack_reader.h"

#include <linux/futex.h>
#include <sys/uio.h>

#include "base/abandonable.h"
#include "base/detached.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr size_t kBatchBytes = size_t{2} << 20;
constexpr auto kPatience = 200ms;   // With one batch, which takes about 2 ms.
constexpr auto kDeadline = 1s;      // For all.
constexpr int kMostExtensions = 2;  // While a table is on its way.
constexpr int kMostTries = 8;       // A thread is read again for each table that its walk lacks.
constexpr auto kPause = 10ms;
constexpr size_t kMaxBatchesUnderWay = 64;

// 0 unless that looks like a glibc mutex that is held.
uint32_t holder_of(uint64_t address, pid_t thread) {
  struct {
    uint32_t lock, count, owner, users, kind;
  } mutex{};
  const iovec local{&mutex, sizeof(mutex)};
  const iovec remote{reinterpret_cast<void*>(address), sizeof(mutex)};
  if (address == 0 || ::process_vm_readv(thread, &local, 1, &remote, 1, 0) != sizeof(mutex)) return 0;
  const bool is_held = mutex.lock == 2 || (mutex.lock & FUTEX_TID_MASK) == mutex.owner;
  return is_held && mutex.users > 0 && mutex.kind < 1024 && mutex.owner < (1U << 22) ? mutex.owner : 0;
}

}  // namespace

struct StackReader::Batch {
  std::vector<Read> reads;
  std::vector<Job> jobs;
  std::vector<uint32_t> missing_tables;  // For each read, or 0.
  RuntimeSearch search;
  std::optional<ThreadReader> interpreter;
  std::optional<ThreadReader> engine;

  // It allocates nothing.
  void read(const StackCopy::TableOf& table_of) {
    for (size_t i = 0; i < reads.size(); ++i) {
      const auto thread = static_cast<pid_t>(reads[i].tid);
      reads[i].copy.read_from(thread);
      reads[i].holder = holder_of(jobs[i].wait.mutex, thread);
    }
    if (interpreter) interpreter->read();
    if (!engine || !engine->read()) return;
    for (size_t i = 0; engine->next_thread() != nullptr; ++i)
      missing_tables[i] = reads[i].copy.take_runs(*engine, search.pool, table_of);
  }
};

void StackReader::add(const wick_wait_record& wait, Mappings mappings) {
  const auto [process, is_new] = processes_.try_emplace(wait.pid);
  process->second[wait.tid] = {wait, std::move(mappings)};
  if (is_new) ready_.push_back(wait.pid);
}

void StackReader::read_all(std::function<void()> done) {
  if (callers_.empty()) {
    extensions_ = 0;
    deadline_.set(kDeadline, [this] { end_waiting(); });
  }
  callers_.push_back(std::move(done));
  if (!awaited_) start_next();
}

void StackReader::end_waiting() {
  const bool awaits_table = !awaited_ && !ready_.empty() && choose_next().is_pending;
  if (!awaits_table || extensions_++ == kMostExtensions) return release_callers();
  deadline_.set(kDeadline, [this] { end_waiting(); });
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
  RuntimeSearch search = choose_next();
  if (!ready_.empty() && (search.is_pending || consumer_.is_full())) {
    patience_.set(kPause, [this] { start_next(); });
  } else if (!ready_.empty() && batches_under_way_ < kMaxBatchesUnderWay &&
             start_batch(ready_.front(), std::move(search))) {
    awaited_ = ready_.front();
    ready_.pop_front();
    patience_.set(kPatience, [this] { start_next(); });
  } else {
    release_callers();
  }
}

bool StackReader::start_batch(uint32_t pid, RuntimeSearch search) {
  Jobs& jobs = processes_[pid];
  auto batch = std::make_shared<Batch>();
  std::vector<WaitingThread> threads;
  size_t bytes = 0;
  for (const auto& [tid, job] : jobs) {
    batch->reads.push_back({tid, job.wait.wait, StackCopy(job.wait, job.mappings)});
    batch->jobs.push_back(job);
    threads.push_back({static_cast<pid_t>(tid), job.wait.thread_pointer, job.wait.walk.registers[WICK_SP],
                       pid, job.wait.thread});
    bytes += batch->reads.back().copy.bytes();
    if (bytes >= kBatchBytes) break;
  }
  if (search.interpreter) batch->interpreter.emplace(*search.interpreter, threads);
  if (search.engine) batch->engine.emplace(*search.engine, std::move(threads));
  batch->missing_tables.resize(batch->reads.size());
  batch->search = std::move(search);
  const bool has_started = run_detached([this, pid, batch, gate = gate_] {
    const StackCopy::TableOf table_of = [&](uint32_t id) {
      const auto found = batch->search.tables.find(id);
      return found != batch->search.tables.end() ? found->second : wick_file{.id = id};
    };
    run_abandonable([&] { batch->read(table_of); });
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
  // A thread with frames of both keeps the engine's, without which no walk gets past them.
  for (const std::optional<ThreadReader>* reader : {&batch.interpreter, &batch.engine}) {
    if (!*reader) continue;
    for (const wick_code_record* record : (*reader)->records()) consumer_.take_record(*record);
    for (size_t i = 0; const wick_runtime_stack* stack = (*reader)->stack(i); ++i) {
      StackCopy& copy = batch.reads[i].copy;
      if (stack->count > 0 || copy.runtime_words().empty()) copy.set_runtime_stack(*stack);
    }
  }
  for (size_t i = 0; i < batch.reads.size(); ++i) {
    Job& job = batch.jobs[i];
    if (batch.missing_tables[i] != 0 && ++job.tries < kMostTries) {
      consumer_.request_table(batch.missing_tables[i]);
      processes_[pid].try_emplace(job.wait.tid, std::move(job));
    } else {
      consumer_.take(std::move(batch.reads[i]));
    }
  }
  if (processes_[pid].empty()) {
    processes_.erase(pid);
  } else {
    ready_.push_back(pid);
  }
  if (!awaited_ || awaited_ == pid) start_next();
}

}  // namespace wick
