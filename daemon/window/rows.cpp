#include "daemon/window/rows.h"

#include <algorithm>
#include <array>

#include "daemon/stacks/cgroup.h"
#include "daemon/trace/functions.h"

namespace wick {
namespace {

constexpr size_t kSamplesColumn = 0;

// By wick_kind.
constexpr std::array<const char*, WICK_KIND_EVENT> kTimeColumns = {"cpu", "runqueue", "blocked", "wakeup"};

// How many kernel frames at the leaf say nothing about the thread.
size_t frames_to_skip(const Count& count, const KernelStack& kernel) {
  if ((count.key.flags & WICK_STOLEN) != 0) return 0;
  if (count.key.kind == WICK_KIND_BLOCKED || count.key.kind == WICK_KIND_RUNQUEUE)
    return kernel.scheduler_frames;
  const bool is_sample = count.key.kind >= WICK_KIND_EVENT || count.value.samples > 0;
  return is_sample ? 0 : kernel.hook_frames;
}

}  // namespace

void Rows::set(const WindowSettings& settings) {
  builder_.column({"samples", "count"});
  for (size_t kind = 0; kind < (settings.has_waits ? kTimeColumns.size() : 1); ++kind) column_of(kind);
  const auto columns_of = [this](const std::vector<std::string>& names) {
    std::vector<size_t> columns(names.size());
    std::ranges::transform(names, columns.begin(),
                           [this](const std::string& name) { return builder_.column({name, "count"}); });
    return columns;
  };
  counter_columns_ = columns_of(settings.counters);
  event_columns_ = columns_of(settings.events);
  configured_labels_.clear();
  for (const auto& [key, text] : settings.labels) {
    if (!text.empty())
      configured_labels_.push_back({.key = builder_.string(key), .text = builder_.string(text)});
  }
}

size_t Rows::column_of(size_t kind) {
  if (kind >= WICK_KIND_EVENT) return event_columns_.at(kind - WICK_KIND_EVENT);
  if (!time_columns_[kind]) time_columns_[kind] = builder_.column({kTimeColumns[kind], "nanoseconds"});
  return *time_columns_[kind];
}

// Those of a count's amount and of its counters.
const std::vector<size_t>& Rows::trace_columns(size_t kind) {
  static const std::map<size_t, std::vector<Column>> kTraceColumns = {
      {WICK_KIND_HEAP, {{"alloc_space", "bytes"}, {"alloc_objects", "count"}}},
      {WICK_KIND_LIVE_HEAP, {{"inuse_space", "bytes"}, {"inuse_objects", "count"}}},
      {WICK_KIND_LOCK, {{"delay", "nanoseconds"}, {"contentions", "count"}}},
      {WICK_KIND_MPI, {{"mpi_time", "nanoseconds"}, {"mpi_calls", "count"}, {"mpi_bytes", "bytes"}}}};
  std::vector<size_t>& columns = trace_columns_[kind];
  if (!columns.empty()) return columns;
  for (const Column& column : kTraceColumns.at(kind)) columns.push_back(builder_.column(column));
  return columns;
}

void Rows::set_traces(uint32_t flags) {
  if ((flags & WICK_TRACE_HEAP) != 0) {
    trace_columns(WICK_KIND_HEAP);
    trace_columns(WICK_KIND_LIVE_HEAP);
  }
  if ((flags & WICK_TRACE_LOCKS) != 0) trace_columns(WICK_KIND_LOCK);
  if ((flags & WICK_TRACE_MPI) != 0) trace_columns(WICK_KIND_MPI);
}

void Rows::add(std::span<const Count> counts) {
  locations_.learn(counts);
  for (const Count& count : counts) add(count);
}

void Rows::add_label(Key& key, std::string_view text) {
  if (text.empty()) return;
  if (text != key.last_text) {
    key.last_text = text;
    key.last_text_id = builder_.string(text);
  }
  labels_.push_back({.key = key.id, .text = key.last_text_id});
}

void Rows::label_thread(const Count& count) {
  labels_.push_back({.key = pid_, .number = count.key.pid});
  labels_.push_back({.key = tid_, .number = count.key.tid});
  if (count.key.root != WICK_NO_ROOT)
    labels_.push_back(
        {.key = host_uid_, .number = count.key.root == WICK_SAME_ROOT ? count.key.uid : kInOtherRoot});
  add_label(comm_, count.key.comm);
  add_label(thread_, count.key.thread);
  if (count.program) add_label(exe_, count.program->path());
  if (count.cgroup) {
    add_label(cgroup_, count.cgroup->path);
    add_label(unit_, count.cgroup->unit);
    add_label(container_, count.cgroup->container);
    add_label(pod_, count.cgroup->pod);
  }
  if (count.rank) add_label(rank_, std::to_string(*count.rank));
  const std::string_view lacks = locations_.lacks(count.user.get());
  add_label(unwind_, count.why_broken(lacks.find(kLacksFramePointer.name) != std::string_view::npos));
  add_label(lacks_, lacks);
}

void Rows::label_wait(const Count& count, const KernelStack& kernel) {
  const uint16_t flags = count.key.flags;
  if (count.key.kind == WICK_KIND_BLOCKED) {
    add_label(wait_, (flags & WICK_WAITS_FOR_IO) != 0 ? kernel.io_wait_reason : kernel.wait_reason);
    const std::optional<Interrupt>& interrupt = locations_.kernel_stack(count.waker.get()).interrupt;
    add_label(waker_, interrupt ? std::string_view(interrupt->name) : count.key.other.text);
  } else if (count.key.kind == WICK_KIND_RUNQUEUE) {
    if ((flags & WICK_THROTTLED) != 0) add_label(wait_, "throttled");
    add_label(preempted_by_, (flags & WICK_STOLEN) != 0 ? "[hypervisor]" : count.key.other.text);
  }
}

// Returns whether the count makes a row.
bool Rows::label_trace(const Count& count) {
  const auto set = [this](std::string_view name, std::string_view text) {
    const StringId key = builder_.string(name);
    std::erase_if(labels_, [key](const Label& configured) { return configured.key == key; });
    labels_.push_back({key, builder_.string(text)});
  };
  if (count.key.kind == WICK_KIND_MPI)
    set("mpi_call", traced_functions()[static_cast<uint8_t>(count.key.other.text[0])].name.substr(1));
  if (count.key.kind != WICK_KIND_LOCK) return true;
  const NamedLock lock = locks_.name(count);
  set("lock", lock.name);
  set("lock_kind", lock.kind);
  return !lock.kind.empty();
}

void Rows::set_values(const Count& count) {
  const bool is_trace = count.key.kind >= WICK_KIND_HEAP;
  const size_t column = is_trace ? trace_columns(count.key.kind)[0] : column_of(count.key.kind);
  const std::span<const size_t> counters =
      is_trace ? std::span(trace_columns(count.key.kind)).subspan(1) : counter_columns_;
  values_.assign(builder_.profile().columns.size(), 0);
  values_[kSamplesColumn] = static_cast<int64_t>(count.value.samples);
  values_[column] = static_cast<int64_t>(count.value.amount);
  for (size_t i = 0; i < counters.size(); ++i)
    values_[counters[i]] += static_cast<int64_t>(count.value.counters[i]);
}

void Rows::add(const Count& count) {
  const KernelStack& kernel = locations_.kernel_stack(count.kernel.get());
  size_t end = kernel.locations.size();
  const Stack* user = count.user.get();
  labels_ = configured_labels_;
  if (count.key.kind == WICK_KIND_WAKEUP && kernel.interrupt) {
    // The thread below it just happened to be running.
    end = kernel.interrupt->frames;
    user = nullptr;
    add_label(comm_, kernel.interrupt->name);
    add_label(interrupt_, kernel.interrupt->name);
  } else if ((count.key.flags & WICK_IF_INTERRUPT) != 0) {
    return;  // Woken by a thread that is no target.
  } else {
    label_thread(count);
    label_wait(count, kernel);
    if (!label_trace(count)) return;
  }

  set_values(count);
  const bool is_heap = count.key.kind == WICK_KIND_HEAP || count.key.kind == WICK_KIND_LIVE_HEAP;
  const StackId stack =
      !count.untraced.empty()
          ? locations_.stack_named(count.untraced)
          : locations_.stack_of(count.kernel.get(), std::min(frames_to_skip(count, kernel), end), end, user,
                                is_heap ? locations_.allocator_frames(user) : 0);
  builder_.add(
      {stack, builder_.label_set(labels_), unix_second(count.key.second), unix_second(count.key.until)},
      values_);
}

}  // namespace wick
