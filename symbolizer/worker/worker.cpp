#include "symbolizer/worker/worker.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "symbolizer/locate/debug_access.h"
#include "symbolizer/worker/messages.h"
#include "symbolizer/worker/suspects.h"
#include "symbolizer/worker/worker_process.h"

namespace wick {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = Request::Kind;

// A build id, three places for a debug link and two for a dwz file make six. Two more are for a
// .dwp file. Each address may lie in another unit, whose .dwo file has three places.
constexpr size_t kMaxOpensPerRequest = 16;
constexpr size_t kMaxOpensPerAddress = 3;
// A search may have several files for each path.
constexpr size_t kMaxOpensPerSearch = 256;
// WorkerOptions::timeout is for the work, and may be shorter than a start on a busy machine.
constexpr std::chrono::seconds kStartTimeout{20};
constexpr std::chrono::seconds kOpenTimeout{5};
constexpr uint64_t kKernelId = UINT64_MAX;

Clock::time_point now() { return Clock::now(); }

Failure cancelled_call() { return fail("the worker was cancelled", {}, ECANCELED); }

bool needs_debug_files(Kind kind) {
  return kind == Kind::kSymbolize || kind == Kind::kFindDebugFiles || kind == Kind::kFindBounds;
}

bool is_answer_to(const Request& request, const Reply& reply) {
  if (request.kind == Kind::kDescribe) return reply.facts.has_value();
  if (request.kind == Kind::kFindBounds) return reply.bounds.size() == request.places.size();
  if (request.kind == Kind::kLoadedBytes) return reply.bytes.size() <= request.places.back();
  return reply.symbols.symbols.size() == request.places.size();
}

}  // namespace

struct Worker::State {
  Result<> ensure_running();
  Error stop(const Error& cause);
  void watch(std::chrono::milliseconds timeout);
  void set_busy(bool value);
  Room room(bool for_call) const;
  Result<Reply> converse(const Request& request, const CodeFile* file);
  Result<Reply> call(Request request, const CodeFile* file);
  Result<Reply> call_in_batches(Request request, const CodeFile* file, std::span<const uint64_t> places);

  WorkerOptions options;
  Suspects table_suspects;
  Suspects symbol_suspects;
  bool uses_dwarf = true;
  bool has_parsed = false;  // Whether the process holds anything from earlier calls.
  bool may_recover = false;
  std::atomic<size_t> reduced_files = 0;
  std::atomic<bool> cancelled = false;
  std::atomic<bool> evicted = false;

  // The calling thread alone changes what follows, so it reads without the lock.
  std::mutex mutex;
  std::unique_ptr<WorkerProcess> process;
  std::chrono::nanoseconds earlier_cpu{};
  uint64_t starts = 0;
  bool busy = false;
};

void Worker::State::set_busy(bool value) {
  const std::lock_guard lock(mutex);
  busy = value;
}

Room Worker::State::room(bool for_call) const {
  Room room{SIZE_MAX, SIZE_MAX, SIZE_MAX};
  if (SharedRoom* shared = options.shared_room.get()) {
    room = for_call ? shared->begin_call(process->pid()) : shared->room_for(process ? process->pid() : 0);
  }
  return {std::min(room.heap, options.memory_limit), std::min(room.cache, options.cache_limit),
          room.file_pages};
}

// The limit on the heap was right when the call began, but the daemon and the other worker grow too.
void Worker::State::watch(std::chrono::milliseconds timeout) {
  process->channel().set_watch(
      [this, progress = Progress(options.patience, timeout),
       next_check = now() + Progress::kInterval](bool is_answering) mutable -> Result<> {
        if (!is_answering && options.shared_room && options.shared_room->is_overfull() &&
            process->resident_bytes() > SharedRoom::kLeastWorkerBytes) {
          return fail("the worker ran out of memory", "raise budget.memory", ENOMEM);
        }
        if (now() < next_check) return {};
        next_check = std::max(next_check + Progress::kInterval, now());
        return progress.check(process->activity());
      });
}

Result<> Worker::State::ensure_running() {
  if (process && (evicted || process->has_ended())) stop({});
  if (cancelled) return cancelled_call();
  if (process) return {};
  std::unique_ptr<WorkerProcess> started = WICK_TRY(WorkerProcess::start(options));
  if (options.shared_room) options.shared_room->add(started->pid());
  has_parsed = false;
  {
    const std::lock_guard lock(mutex);
    process = std::move(started);
    if (!evicted.exchange(false)) ++starts;
    if (cancelled) process->kill();
  }
  watch(kStartTimeout);
  const Result<Reply> greeting = process->channel().receive().and_then(decode_reply);
  if (greeting && !greeting->error) return {};
  Error error = stop(greeting ? *greeting->error : greeting.error());
  if (cancelled) return cancelled_call();
  error.message = fmt::format("cannot start {}: {}", options.program, error.message);
  return Failure(std::move(error));
}

// Ends the process, and turns what went wrong on the channel into what went wrong with the worker.
Error Worker::State::stop(const Error& cause) {
  process->end();
  if (options.shared_room) options.shared_room->remove(process->pid());
  const std::lock_guard lock(mutex);
  const Error end = process->reap();
  earlier_cpu += process->cpu();
  process.reset();
  if (cause.code == ECONNRESET || cause.code == EPIPE)
    return {"the worker " + end.message, end.fix, end.code};
  if (cause.code == ETIMEDOUT || cause.code == EINTR || cause.code == ENOMEM) return cause;
  return {"the worker failed: " + cause.message, cause.fix, cause.code};
}

// An error here means that the process is of no more use. One that it reports itself is in the Reply.
Result<Reply> Worker::State::converse(const Request& request, const CodeFile* file) {
  const Channel& channel = process->channel();
  watch(options.timeout);
  // For all debug files together, so that a stalled file system costs those and not the names.
  Clock::duration for_opens = kOpenTimeout;
  WICK_CHECK(channel.send(encode(request), file == nullptr ? -1 : file->fd.get()));
  const size_t most_opens = request.kind == Kind::kFindDebugFiles
                                ? kMaxOpensPerSearch
                                : kMaxOpensPerRequest + kMaxOpensPerAddress * request.places.size();
  for (size_t opens = 0; opens <= most_opens; ++opens) {
    Reply reply = WICK_TRY(channel.receive().and_then(decode_reply));
    Fd granted;
    if (reply.wants_debug_file && needs_debug_files(request.kind)) {
      const DebugPath& wanted = *reply.wants_debug_file;
      std::optional<Fd> found = file->open_linked ? file->open_linked(wanted) : std::nullopt;
      const Clock::time_point deadline = now() + for_opens;
      granted = found ? std::move(*found) : open_debug_file(wanted, *file, deadline, cancelled);
      for_opens = deadline - now();
    } else if (reply.wants_kallsyms && request.kind == Kind::kSymbolizeKernel) {
      // Whether it shows addresses depends on who opened it, not on who reads.
      granted = open_file(options.kernel_symbols).value_or(Fd());
    } else if (reply.wants_debug_file || reply.wants_kallsyms) {
      return fail("it asked for a file that the request does not need");
    } else if (!reply.error && !is_answer_to(request, reply)) {
      return fail("it answered for the wrong number of addresses");
    } else {
      return reply;
    }
    WICK_CHECK(channel.send({}, granted.get()));
  }
  return fail("it asked for too many files");
}

Result<Reply> Worker::State::call(Request request, const CodeFile* file) {
  may_recover = false;
  if (file != nullptr) {
    if (!file->fd) return fail_errno("the file is not open", {}, EBADF);
    request.file_id = file->id;
    request.path = file->path;
    request.is_debug_file = file->is_debug_file;
  }
  set_busy(true);
  Suspects& suspects = request.kind == Kind::kUnwindTable ? table_suspects : symbol_suspects;
  const absl::Cleanup done = [this] {
    reduced_files = symbol_suspects.size();
    set_busy(false);
  };
  const uint64_t id = file != nullptr ? file->id : kKernelId;
  const bool has_cheaper_way = request.kind == Kind::kSymbolize;
  const size_t heap = room(false).heap;
  may_recover = true;

  for (bool excused = false;;) {
    const Suspects::Record record = suspects.look_up(id, now(), heap);
    if (record.strikes >= Suspects::kMaxStrikes) return Failure(record.last);
    WICK_CHECK(ensure_running());
    const bool was_crowded = has_parsed;
    request.symbol_tables_only = record.strikes > 0 || !uses_dwarf;
    request.room = room(true);
    Result<Reply> reply = converse(request, file);
    if (reply) {
      if (options.shared_room) options.shared_room->end_call(process->pid());
      has_parsed = true;
      may_recover = false;
      if (reply->error) return Failure(std::move(*reply->error));
      reply->symbols.reduced = has_cheaper_way && record.strikes > 0;
      // Parsing its DWARF anew for every call would trade memory for a CPU.
      if (reply->outgrew_cache && record.strikes == 0) suspects.outgrew(id, now(), heap);
      return reply;
    }
    const Error error = stop(reply.error());
    if (cancelled) return cancelled_call();

    // A signal from outside, or memory that other files took, says nothing about this one. But if it keeps
    // pushing the others out, they cannot all stay.
    const int code = error.code;
    if ((code == EINTR || (code == ENOMEM && was_crowded)) && !std::exchange(excused, true)) {
      if (code == ENOMEM && file != nullptr) suspects.outgrew(id, now(), heap);
      continue;
    }
    suspects.strike(id, error, now(), heap);
    // Anything but symbols would take as long again.
    if (code == ETIMEDOUT && !has_cheaper_way) suspects.strike(id, error, now(), heap);
  }
}

// That bounds the size of a reply.
Result<Reply> Worker::State::call_in_batches(Request request, const CodeFile* file,
                                             std::span<const uint64_t> places) {
  Reply all;
  do {
    const std::span<const uint64_t> batch = places.first(std::min(places.size(), kMaxPlacesPerRequest));
    places = places.subspan(batch.size());
    request.places.assign(batch.begin(), batch.end());
    request.more_follow = !places.empty();
    Reply part = WICK_TRY(call(request, file));
    all.symbols.build_id = std::move(part.symbols.build_id);
    all.symbols.reduced |= part.symbols.reduced;
    all.symbols.segments = std::move(part.symbols.segments);
    std::ranges::move(part.symbols.symbols, std::back_inserter(all.symbols.symbols));
    std::ranges::move(part.bounds, std::back_inserter(all.bounds));
  } while (!places.empty());
  return all;
}

Worker::Worker(WorkerOptions options) : state_(std::make_unique<State>(std::move(options))) {}

Worker::~Worker() {
  if (state_->process) state_->stop({});
}

Result<UnwindTable> Worker::unwind_table(const CodeFile& file, size_t byte_limit) {
  return WICK_TRY(state_->call({.kind = Kind::kUnwindTable, .table_limit = byte_limit}, &file)).table;
}

Result<UnwindTable> Worker::runtime_facts(const CodeFile& file) {
  return WICK_TRY(state_->call({.kind = Kind::kRuntimeFacts}, &file)).table;
}

Result<FileSymbols> Worker::symbolize(const CodeFile& file, std::span<const FileOffset> offsets) {
  std::vector<uint64_t> places(offsets.size());
  std::ranges::transform(offsets, places.begin(), [](FileOffset offset) { return raw(offset); });
  return WICK_TRY(state_->call_in_batches({.kind = Kind::kSymbolize}, &file, places)).symbols;
}

Result<Symbolized> Worker::find_variable(const CodeFile& file, FileOffset offset) {
  const Request request{.kind = Kind::kSymbolize, .places = {raw(offset)}, .wants_variables = true};
  return WICK_TRY(state_->call(request, &file)).symbols.symbols.front();
}

Result<std::vector<FunctionSites>> Worker::find_functions(const CodeFile& file,
                                                          std::vector<std::string> names) {
  const Request request{.kind = Kind::kFindFunctions, .names = std::move(names)};
  std::vector<FunctionSites> functions = WICK_TRY(state_->call(request, &file)).functions;
  std::erase_if(functions, [&](const FunctionSites& sites) { return sites.name >= request.names.size(); });
  return functions;
}

Result<ElfFacts> Worker::describe(const CodeFile& file, const std::string& kernel_release) {
  return *WICK_TRY(state_->call({.kind = Kind::kDescribe, .names = {kernel_release}}, &file)).facts;
}

Result<std::vector<DebugPath>> Worker::find_debug_files(const CodeFile& file) {
  return WICK_TRY(state_->call({.kind = Kind::kFindDebugFiles}, &file)).debug_files;
}

Result<std::vector<FunctionBounds>> Worker::find_bounds(const CodeFile& file,
                                                        std::span<const uint64_t> addresses) {
  return WICK_TRY(state_->call_in_batches({.kind = Kind::kFindBounds}, &file, addresses)).bounds;
}

Result<std::string> Worker::loaded_bytes(const CodeFile& file, uint64_t address, size_t size) {
  return WICK_TRY(state_->call({.kind = Kind::kLoadedBytes, .places = {address, size}}, &file)).bytes;
}

Result<std::vector<Symbolized>> Worker::symbolize_jit(const CodeFile& map,
                                                      std::span<const uint64_t> addresses) {
  return WICK_TRY(state_->call_in_batches({.kind = Kind::kSymbolizeJit}, &map, addresses)).symbols.symbols;
}

Result<std::vector<Symbolized>> Worker::symbolize_kernel(std::span<const uint64_t> addresses,
                                                         uint64_t generation) {
  const Request request{.kind = Kind::kSymbolizeKernel, .kernel_generation = generation};
  return WICK_TRY(state_->call_in_batches(request, nullptr, addresses)).symbols.symbols;
}

bool Worker::names_the_running_kernel() const {
  return state_->options.kernel_symbols == WorkerOptions().kernel_symbols;
}

void Worker::use_dwarf(bool is_wanted) {
  state_->uses_dwarf = is_wanted;
  if (!is_wanted) evict();
}

bool Worker::is_reduced(uint64_t file_id) {
  return state_->symbol_suspects.look_up(file_id, now(), state_->room(false).heap).strikes > 0;
}

bool Worker::may_recover() const { return state_->may_recover; }

void Worker::forget(uint64_t file_id) {
  state_->table_suspects.forget(file_id);
  state_->symbol_suspects.forget(file_id);
  state_->reduced_files = state_->symbol_suspects.size();
  close(file_id);
}

void Worker::close(uint64_t file_id) {
  if (!state_->process) return;
  state_->watch(state_->options.timeout);
  const std::string message = encode(Request{.kind = Kind::kForget, .file_id = file_id});
  const Result<> sent = state_->process->channel().send(message);
  if (!sent) state_->stop(sent.error());
}

std::chrono::nanoseconds Worker::cpu_time() const {
  const std::lock_guard lock(state_->mutex);
  return state_->process ? state_->earlier_cpu + state_->process->cpu() : state_->earlier_cpu;
}

WorkerUsage Worker::usage() const {
  const std::lock_guard lock(state_->mutex);
  WorkerUsage usage{.restarts = std::max<uint64_t>(state_->starts, 1) - 1,
                    .reduced_files = state_->reduced_files};
  if (const WorkerProcess* process = state_->process.get()) {
    usage.memory_bytes = process->resident_bytes();
    usage.pid = process->pid();
  }
  return usage;
}

void Worker::evict() {
  const std::lock_guard lock(state_->mutex);
  if (!state_->process || state_->busy) return;
  state_->evicted = true;
  state_->process->kill();
}

void Worker::cancel() {
  const std::lock_guard lock(state_->mutex);
  state_->cancelled = true;
  if (state_->process) state_->process->kill();
}

}  // namespace wick
