#include "daemon/worker/worker.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "daemon/worker/debug_access.h"
#include "daemon/worker/kernel_generation.h"
#include "daemon/worker/messages.h"
#include "daemon/worker/worker_process.h"

namespace wick {
namespace {

// A build id, three places for a debug link and two for a dwz file make six.
constexpr int kMaxOpensPerRequest = 16;
// How many processes one file may bring down, for its table and again for its symbols.
constexpr int kMaxStrikes = 2;
constexpr size_t kMaxSuspects = 4096;
// WorkerOptions::timeout is for the work, and may be shorter than a start on a busy machine.
constexpr std::chrono::seconds kStartTimeout{20};

struct Strikes {
  int count = 0;
  Error last;
};
using Suspects = std::unordered_map<uint64_t, Strikes>;  // By file id.

Deadline after(std::chrono::milliseconds time) { return std::chrono::steady_clock::now() + time; }

Failure cancelled_call() { return Failure(Error{"the worker was cancelled", {}, ECANCELED}); }

}  // namespace

struct Worker::State {
  Result<> ensure_running();
  Error stop(const Error& cause);
  Result<Reply> converse(const Request& request, const CodeFile* file);
  Result<Reply> call(Request request, const CodeFile* file);
  Result<FileSymbols> symbolize(Request request, const CodeFile* file, std::span<const uint64_t> places);

  WorkerOptions options;
  Suspects table_suspects;
  Suspects symbol_suspects;
  std::atomic<bool> cancelled = false;

  // The calling thread alone changes what follows, so it reads without the lock.
  std::mutex mutex;
  std::unique_ptr<WorkerProcess> process;
  std::chrono::nanoseconds earlier_cpu{};
  uint64_t starts = 0;
};

Result<> Worker::State::ensure_running() {
  if (process && process->has_ended()) stop({});
  if (cancelled) return cancelled_call();
  if (process) return {};
  std::unique_ptr<WorkerProcess> started = WICK_TRY(WorkerProcess::start(options));
  {
    const std::lock_guard lock(mutex);
    process = std::move(started);
    ++starts;
    if (cancelled) process->kill();
  }
  const Result<Reply> greeting =
      process->channel().receive(nullptr, after(kStartTimeout)).and_then(decode_reply);
  if (greeting && !greeting->error) return {};
  Error error = stop(greeting ? *greeting->error : greeting.error());
  if (cancelled) return cancelled_call();
  error.message = fmt::format("cannot start {}: {}", options.program, error.message);
  return Failure(std::move(error));
}

// Ends the process, and turns what went wrong on the channel into what went wrong with the worker.
Error Worker::State::stop(const Error& cause) {
  const std::lock_guard lock(mutex);
  const std::string end = process->stop();
  earlier_cpu += process->cpu();
  process.reset();
  if (cause.code == ECONNRESET || cause.code == EPIPE) return {"the worker " + end};
  if (cause.code == ETIMEDOUT) return {"the worker did not answer in time", {}, ETIMEDOUT};
  return {"the worker failed: " + cause.message, cause.fix, cause.code};
}

// An error here means that the process is of no more use. One that it reports itself is in the Reply.
Result<Reply> Worker::State::converse(const Request& request, const CodeFile* file) {
  const Channel& channel = process->channel();
  const Deadline deadline = after(options.timeout);
  WICK_CHECK(channel.send(encode(request), file == nullptr ? -1 : file->fd.get(), deadline));
  for (int opens = 0; opens <= kMaxOpensPerRequest; ++opens) {
    Reply reply = WICK_TRY(channel.receive(nullptr, deadline).and_then(decode_reply));
    Fd granted;
    if (reply.wants_debug_file && request.kind == Request::Kind::kSymbolize) {
      // Half the time that is left, so that a stalled file system costs the debug file and not the names.
      const Deadline sooner = deadline - (deadline - std::chrono::steady_clock::now()) / 2;
      granted = open_debug_file(*reply.wants_debug_file, *file, options.debug_folders, sooner, cancelled);
    } else if (reply.wants_kallsyms && request.kind == Request::Kind::kSymbolizeKernel) {
      // Whether it shows addresses depends on who opened it, not on who reads.
      granted = open_file("/proc/kallsyms").value_or(Fd());
    } else if (reply.wants_debug_file || reply.wants_kallsyms) {
      return fail("it asked for a file that the request does not need");
    } else if (!reply.error && reply.symbols.symbols.size() != request.places.size()) {
      return fail("it answered for the wrong number of addresses");
    } else {
      return reply;
    }
    WICK_CHECK(channel.send({}, granted.get(), deadline));
  }
  return fail("it asked for too many files");
}

Result<Reply> Worker::State::call(Request request, const CodeFile* file) {
  if (file != nullptr && !file->fd) return fail_errno("the file is not open", {}, EBADF);
  const bool for_table = request.kind == Request::Kind::kUnwindTable;
  Suspects& suspects = for_table ? table_suspects : symbol_suspects;
  Strikes strikes;
  if (file != nullptr && suspects.contains(file->id)) strikes = suspects[file->id];

  while (strikes.count < kMaxStrikes) {
    WICK_CHECK(ensure_running());
    request.symbol_tables_only = strikes.count > 0;
    Result<Reply> reply = converse(request, file);
    if (reply && reply->error) return Failure(std::move(*reply->error));
    if (reply) return reply;

    strikes.last = stop(reply.error());
    if (cancelled) return cancelled_call();
    // Only symbols have a cheaper way. Anything else would take as long again.
    const bool hopeless = strikes.last.code == ETIMEDOUT && request.kind != Request::Kind::kSymbolize;
    strikes.count = hopeless ? kMaxStrikes : strikes.count + 1;
    if (file == nullptr) continue;
    if (suspects.size() >= kMaxSuspects) suspects.erase(suspects.begin());
    suspects[file->id] = strikes;
  }
  return Failure(std::move(strikes.last));
}

// In batches, which bounds the size of a reply.
Result<FileSymbols> Worker::State::symbolize(Request request, const CodeFile* file,
                                             std::span<const uint64_t> places) {
  FileSymbols all;
  do {
    const std::span<const uint64_t> batch = places.first(std::min(places.size(), kMaxPlacesPerRequest));
    places = places.subspan(batch.size());
    request.places.assign(batch.begin(), batch.end());
    request.more_follow = !places.empty();
    FileSymbols part = WICK_TRY(call(request, file)).symbols;
    all.build_id = std::move(part.build_id);
    all.segments = std::move(part.segments);
    std::ranges::move(part.symbols, std::back_inserter(all.symbols));
  } while (!places.empty());
  return all;
}

Worker::Worker(WorkerOptions options) : state_(std::make_unique<State>()) {
  state_->options = std::move(options);
}

Worker::~Worker() = default;

Result<UnwindTable> Worker::unwind_table(const CodeFile& file) {
  return WICK_TRY(state_->call({.kind = Request::Kind::kUnwindTable, .file_id = file.id}, &file)).table;
}

Result<FileSymbols> Worker::symbolize(const CodeFile& file, std::span<const FileOffset> offsets) {
  std::vector<uint64_t> places(offsets.size());
  std::ranges::transform(offsets, places.begin(), [](FileOffset offset) { return raw(offset); });
  return state_->symbolize({.kind = Request::Kind::kSymbolize, .file_id = file.id, .path = file.path}, &file,
                           places);
}

Result<std::vector<Symbolized>> Worker::symbolize_kernel(std::span<const uint64_t> addresses) {
  const Request request{.kind = Request::Kind::kSymbolizeKernel, .kernel_generation = kernel_generation()};
  return WICK_TRY(state_->symbolize(request, nullptr, addresses)).symbols;
}

uint64_t Worker::kernel_generation() { return read_kernel_generation(); }

void Worker::forget(uint64_t file_id) {
  state_->table_suspects.erase(file_id);
  state_->symbol_suspects.erase(file_id);
  if (!state_->process) return;
  const std::string message = encode(Request{.kind = Request::Kind::kForget, .file_id = file_id});
  const Result<> sent = state_->process->channel().send(message, -1, after(state_->options.timeout));
  if (!sent) state_->stop(sent.error());
}

WorkerUsage Worker::usage() const {
  const std::lock_guard lock(state_->mutex);
  WorkerUsage usage{.cpu = state_->earlier_cpu, .restarts = std::max<uint64_t>(state_->starts, 1) - 1};
  if (const WorkerProcess* process = state_->process.get()) {
    usage.cpu += process->cpu();
    usage.memory_bytes = process->resident_bytes();
    usage.pid = process->pid();
  }
  return usage;
}

void Worker::cancel() {
  const std::lock_guard lock(state_->mutex);
  state_->cancelled = true;
  if (state_->process) state_->process->kill();
}

}  // namespace wick
