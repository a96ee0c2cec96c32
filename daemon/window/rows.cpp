#include "daemon/window/rows.h"

#include <sys/wait.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "daemon/stacks/cgroup.h"
#include "daemon/trace/functions.h"
#include "profile/look_up.h"
#include "profile/stalls.h"

namespace wick {
namespace {

constexpr size_t kSamplesColumn = 0;

// How many kernel frames at the leaf say nothing about the thread.
size_t frames_to_skip(const Count& count, const KernelStack& kernel) {
  if ((count.key.flags & WICK_STOLEN) != 0) return 0;
  if (count.key.kind == WICK_KIND_BLOCKED || count.key.kind == WICK_KIND_RUNQUEUE)
    return kernel.scheduler_frames;
  const bool is_sample = count.key.kind >= WICK_KIND_EVENT || count.value.samples > 0;
  return is_sample ? 0 : kernel.hook_frames;
}

std::optional<StallKind> stall_kind_of(const Count& count) {
  if (count.stall.began == 0) return std::nullopt;
  if (count.key.kind == WICK_KIND_BLOCKED) return StallKind::kBlocked;
  if (count.key.kind == WICK_KIND_RUNQUEUE) return StallKind::kRunqueue;
  return count.key.kind == WICK_KIND_OVERRUN ? std::optional(StallKind::kRunning) : std::nullopt;
}

}  // namespace

TimeSpan stretch_of(const Count& count) {
  using std::chrono::nanoseconds;
  if (count.stall.end != 0)
    return {WallTime(nanoseconds(count.stall.from)), WallTime(nanoseconds(count.stall.end))};
  return Sample{.time = unix_second(count.key.second), .until = unix_second(count.key.until)}.stretch();
}

Rows::Rows(ProfileBuilder& builder, SymbolCache& symbols)
    : builder_(builder), locations_(builder, symbols), locks_(symbols) {
  for (size_t index = 0; index < builder_.profile().samples.size(); ++index) note_new_row(index);
}

void Rows::set(const WindowSettings& settings) {
  builder_.column(kColumns.samples.column());
  for (size_t kind = 0; kind < (settings.has_waits ? WICK_KIND_EVENT : WICK_KIND_RUNQUEUE); ++kind)
    columns_of(kind);
  if (settings.has_processes) {
    for (const wick_kind kind : {WICK_KIND_RSS, WICK_KIND_CGROUP_MEMORY, WICK_KIND_EXIT}) columns_of(kind);
  }
  if (settings.has_growth) columns_of(WICK_KIND_RSS_GROWTH);
  const auto counted = [this](const std::string& name) {
    return builder_.column({name, std::string(kCountUnit)});
  };
  counter_columns_.resize(settings.counters.size());
  std::ranges::transform(settings.counters, counter_columns_.begin(), counted);
  for (size_t i = 0; i < settings.events.size(); ++i)
    columns_[WICK_KIND_EVENT + i] = {counted(settings.events[i])};
  configured_labels_.clear();
  for (const auto& [key, text] : settings.labels) {
    if (!text.empty())
      configured_labels_.push_back({.key = builder_.string(key), .text = builder_.string(text)});
  }
}

// That of a count's amount, and for a trace those of its counters.
const std::vector<size_t>& Rows::columns_of(size_t kind) {
  static const std::map<size_t, std::vector<ColumnSpec>> kOwnColumns = {
      {WICK_KIND_CPU, {kColumns.cpu}},
      {WICK_KIND_RUNQUEUE, {kColumns.runqueue}},
      {WICK_KIND_BLOCKED, {kColumns.blocked}},
      {WICK_KIND_WAKEUP, {kColumns.wakeup}},
      {WICK_KIND_OVERRUN, {kColumns.overrun}},
      {WICK_KIND_RSS, {kColumns.rss}},
      {WICK_KIND_CGROUP_MEMORY, {kColumns.cgroup_memory}},
      {WICK_KIND_RSS_GROWTH, {kColumns.rss_growth}},
      {WICK_KIND_EXIT, {kColumns.exits}},
      {WICK_KIND_EXITS, {kColumns.exits}},
      {WICK_KIND_HEAP, {kColumns.alloc_space, kColumns.alloc_objects}},
      {WICK_KIND_LIVE_HEAP, {kColumns.inuse_space, kColumns.inuse_objects}},
      {WICK_KIND_LOCK, {kColumns.delay, kColumns.contentions}},
      {WICK_KIND_MPI, {kColumns.mpi_time, kColumns.mpi_calls, kColumns.mpi_bytes}}};
  std::vector<size_t>& columns = columns_[kind];
  if (!columns.empty()) return columns;
  for (const ColumnSpec& spec : kOwnColumns.at(kind)) columns.push_back(builder_.column(spec.column()));
  return columns;
}

void Rows::set_traces(uint32_t flags) {
  if ((flags & WICK_TRACE_HEAP) != 0) {
    columns_of(WICK_KIND_HEAP);
    columns_of(WICK_KIND_LIVE_HEAP);
  }
  if ((flags & WICK_TRACE_LOCKS) != 0) columns_of(WICK_KIND_LOCK);
  if ((flags & WICK_TRACE_MPI) != 0) columns_of(WICK_KIND_MPI);
}

void Rows::add_label(Key& key, std::string_view text) {
  if (text.empty()) return;
  if (text != key.last_text) {
    key.last_text = text;
    key.last_text_id = builder_.string(text);
  }
  labels_.push_back({.key = key.id, .text = key.last_text_id});
}

// Unless it is 0.
void Rows::add_number(const LabelSpec& key, uint64_t number) {
  if (number != 0) labels_.push_back({.key = builder_.string(key), .number = static_cast<int64_t>(number)});
}

void Rows::label_thread(const Count& count) {
  labels_.push_back({.key = pid_, .number = count.key.pid});
  if (count.key.tid != 0 || (count.key.flags & WICK_THINNED) == 0)
    labels_.push_back({.key = tid_, .number = count.key.tid});
  add_label(thread_, count.thread ? std::string_view(*count.thread) : count.key.thread);
  label_place(count);
  if (count.rank) add_label(rank_, std::to_string(*count.rank));
  add_label(unwind_, count.why_broken());
  if (count.user) add_label(lacks_, count.user->lacks);
}

// What runs, as whom, and where.
void Rows::label_place(const Count& count) {
  if (count.key.root != WICK_NO_ROOT)
    labels_.push_back(
        {.key = host_uid_, .number = count.key.root == WICK_SAME_ROOT ? count.key.uid : kInOtherRoot});
  add_label(comm_, count.key.comm);
  if (count.program) add_label(exe_, count.program->path());
  if (count.cgroup) label_cgroup(*count.cgroup);
}

void Rows::label_cgroup(const Cgroup& cgroup) {
  const std::shared_ptr<const ContainerNames> names = cgroup.names();
  add_label(cgroup_, cgroup.path);
  add_label(unit_, cgroup.unit);
  // A task of containerd has its name for an id, and only its files tell that its cgroup is a container's.
  add_label(container_, cgroup.container.empty() && names ? names->container : cgroup.container);
  add_label(pod_, cgroup.pod);
  if (!names) return;
  add_label(container_name_, names->container);
  add_label(pod_name_, names->pod);
  add_label(namespace_, names->pod_namespace);
}

void Rows::label_process(const Count& count) {
  wick_process_facts facts = facts_of(count);
  if (count.key.kind == WICK_KIND_EXITS) {
    const auto alike = std::bit_cast<wick_exits_key>(count.key.other);
    facts = {.parent = alike.parent, .status = alike.status};
  }
  label_place(count);
  const bool is_oom = (facts.status & WICK_OOM_KILLED) != 0;
  const bool is_exit = count.key.kind == WICK_KIND_EXIT || count.key.kind == WICK_KIND_EXITS;
  if (!is_exit || is_oom) add_number(kLabels.memory_limit, facts.cgroup_limit);
  if (count.key.kind == WICK_KIND_CGROUP_MEMORY) return;
  add_number(kLabels.pid, count.key.pid);
  add_number(kLabels.ppid, facts.parent);
  add_number(kLabels.started_us, count.stall.began / 1000);
  if (!is_exit) return;
  const auto status = static_cast<int>(facts.status & 0xffff);
  if (WIFEXITED(status)) {
    labels_.push_back({.key = builder_.string(kLabels.exit_code), .number = WEXITSTATUS(status)});
  } else {
    add_number(kLabels.signal, WTERMSIG(status));
    add_number(kLabels.last_rss, facts.resident);
  }
  add_number(kLabels.peak_rss, facts.peak != 0 ? std::max(facts.peak, facts.resident) : facts.resident);
  if (is_oom) {
    labels_.push_back({.key = builder_.string(kLabels.oom), .text = builder_.string("yes")});
    if (facts.cgroup_limit != 0) add_number(kLabels.memory_used, facts.cgroup_used);
  } else if (facts.sender != 0) {
    labels_.push_back(
        {.key = builder_.string(kLabels.sender), .text = builder_.string(count.key.other.text)});
    add_number(kLabels.sender_pid, facts.sender);
  }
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
  if (!count.subject) return;
  add_label(file_, count.subject->file);
  add_label(peer_, count.subject->peer);
  if (!count.subject->peer.empty())
    add_label(peer_role_, count.subject->peer_is_server ? kServerRole : "client");
}

void Rows::label_stall(const Count& count) {
  const std::optional<StallKind> kind = stall_kind_of(count);
  if (!kind) return;
  const wick_stall& stall = count.stall;
  add_label(stall_, name_of(*kind));
  // Rounded down, like the stretch of its first row.
  if (stall.began < stall.from)
    labels_.push_back({.key = began_us_, .number = static_cast<int64_t>(stall.began / 1000)});
  if ((count.key.flags & WICK_ONGOING) != 0) add_label(ongoing_, "yes");
  add_number(kLabels.holder_tid, count.holder);
  if (locations_.kernel_stack(count.waker.get()).interrupt) return;
  if (stall.waker_pid != 0) labels_.push_back({.key = waker_pid_, .number = stall.waker_pid});
  if (stall.waker_tid != 0) labels_.push_back({.key = waker_tid_, .number = stall.waker_tid});
}

// Returns whether the count makes a row.
bool Rows::label_trace(const Count& count) {
  if (count.key.kind == WICK_KIND_MPI)
    add_label(mpi_call_, traced_functions()[static_cast<uint8_t>(count.key.other.text[0])].name.substr(1));
  if (count.key.kind != WICK_KIND_LOCK) return true;
  const NamedLock lock = locks_.name(count);
  add_label(lock_, lock.name);
  add_label(lock_kind_, lock.kind);
  return !lock.kind.empty();
}

void Rows::set_values(const Count& count) {
  const std::span<const size_t> columns = columns_of(count.key.kind);
  const std::span<const size_t> counters =
      count.key.kind >= WICK_KIND_HEAP ? columns.subspan(1) : counter_columns_;
  values_.assign(builder_.profile().columns.size(), 0);
  values_[kSamplesColumn] = static_cast<int64_t>(count.value.samples);
  values_[columns[0]] = static_cast<int64_t>(count.value.amount);
  for (size_t i = 0; i < counters.size(); ++i)
    values_[counters[i]] += static_cast<int64_t>(count.value.counters[i]);
}

std::optional<Sample> Rows::describe(const Count& count) {
  const KernelStack& kernel = locations_.kernel_stack(count.kernel.get());
  size_t end = kernel.locations.size();
  const Stack* user = count.user.get();
  labels_.clear();
  if (count.key.kind == WICK_KIND_WAKEUP && kernel.interrupt) {
    // The thread below it just happened to be running.
    end = kernel.interrupt->frames;
    user = nullptr;
    add_label(comm_, kernel.interrupt->name);
    add_label(interrupt_, kernel.interrupt->name);
  } else if ((count.key.flags & WICK_IF_INTERRUPT) != 0) {
    return std::nullopt;  // Woken by a thread that is no target.
  } else if (count.key.kind >= WICK_KIND_RSS && count.key.kind != WICK_KIND_RSS_GROWTH) {
    label_process(count);
  } else {
    label_thread(count);
    label_wait(count, kernel);
    label_stall(count);
    if (!label_trace(count)) return std::nullopt;
  }
  const auto has = [this](StringId key) { return std::ranges::count(labels_, key, &Label::key) > 0; };
  for (const Label& configured : configured_labels_) {
    // Beside an id it would be taken for that one's name.
    const bool misleads = (configured.key == container_name_.id && has(container_.id)) ||
                          (configured.key == pod_name_.id && has(pod_.id));
    if (!has(configured.key) && !misleads) labels_.push_back(configured);
  }

  const bool is_heap = count.key.kind == WICK_KIND_HEAP || count.key.kind == WICK_KIND_LIVE_HEAP;
  const StackId stack =
      !count.untraced.empty()
          ? locations_.stack_named(count.untraced)
          : locations_.stack_of(count.kernel.get(), std::min(frames_to_skip(count, kernel), end), end, user,
                                is_heap ? locations_.allocator_frames(user) : 0);
  Sample row{stack, builder_.label_set(labels_), unix_second(count.key.second), unix_second(count.key.until)};
  if (count.stall.end != 0) row.set_stretch(stretch_of(count));
  return row;
}

void Rows::add(const Count& count, std::optional<StackId> stack) {
  std::optional<Sample> row = describe(count);
  if (!row) return;
  row->stack = stack.value_or(row->stack);
  set_values(count);
  if (count.key.kind == WICK_KIND_CPU) {
    add_by_slot(*row, count.value);
  } else {
    add_row(*row, values_);
  }
}

void Rows::add(const Count& count, const Sample& row) {
  set_values(count);
  add_row(row, values_);
}

// Each slot gets what is left, in proportion to the samples that are left, so the last takes the remainder.
void Rows::add_by_slot(Sample row, const wick_count& count) {
  int64_t left = std::accumulate(std::begin(count.slots), std::end(count.slots), int64_t{0});
  row.until = left > 0 ? kNoTime : row.until;
  slot_values_.resize(values_.size());
  for (int slot = 0; left > 0; ++slot) {
    const int64_t samples = count.slots[slot];
    if (samples == 0) continue;
    row.offset = slot * kSampleSlot;
    row.length = kSampleSlot;
    left -= samples;
    if (left == 0) break;
    for (size_t i = 0; i < values_.size(); ++i) {
      slot_values_[i] = static_cast<int64_t>(__int128_t{values_[i]} * samples / (left + samples));
      values_[i] -= slot_values_[i];
    }
    add_row(row, slot_values_);
  }
  add_row(row, values_);
}

void Rows::add_row(const Sample& row, std::span<const int64_t> values) {
  const size_t rows = builder_.profile().samples.size();
  builder_.add(row, values);
  if (builder_.profile().samples.size() > rows) {
    note_new_row(rows);
  } else {
    oldest_changed_ = std::min(oldest_changed_.value_or(UnixSecond::max()), last_second_of(row));
  }
}

void Rows::note_new_row(size_t index) {
  const UnixSecond last = last_second_of(builder_.profile().samples[index]);
  if (first_rows_.empty() || last > first_rows_.rbegin()->first) first_rows_[last] = index;
}

size_t Rows::first_row_of(UnixSecond second) const {
  const auto found = first_rows_.lower_bound(second);
  return found != first_rows_.end() ? found->second : builder_.profile().samples.size();
}

std::optional<size_t> Rows::take_first_changed() {
  const std::optional<UnixSecond> oldest = std::exchange(oldest_changed_, std::nullopt);
  return oldest ? std::optional(first_row_of(*oldest)) : std::nullopt;
}

}  // namespace wick
