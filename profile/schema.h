// Every column and label that Wick writes, each declared once. To add one, add a member to one of the tables:
// the config, merging, the reports, `push` and the viewer take what they need to know from its entry.
//
// An entry stands in for its name: find_column(profile, kColumns.blocked), or key == kLabels.pid.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "profile/profile.h"

namespace wick {

// A flow, such as CPU time, adds up over time. A level, such as memory in use, is what there was at one
// moment: it is never added over time, split over time, or divided by time. It is either a snapshot, which a
// trace took at its end, or a gauge, which is known all the time (profile/processes.h).
enum class ColumnKind : uint8_t { kFlow, kSnapshot, kGauge };

// What a column measures, and so how it is sampled.
enum class Subject : uint8_t { kEvents, kRunning, kWaiting, kHeap, kLocks, kMpi, kProcesses };

// A set of the states that a thread can be in.
using ThreadStates = uint8_t;
inline constexpr ThreadStates kRunningState = 1;
inline constexpr ThreadStates kRunnableState = 2;
inline constexpr ThreadStates kBlockedState = 4;

struct ColumnSpec {
  std::string_view name;
  std::string_view unit;
  Subject subject = Subject::kEvents;
  ColumnKind kind = ColumnKind::kFlow;
  // The states whose time it is. With several, it is a sum that reports work out and only `export` stores.
  ThreadStates states = 0;
  std::string_view counted_by = "samples";  // The column that says how many events lie behind a value.

  [[nodiscard]] Column column() const { return {std::string(name), std::string(unit)}; }
  constexpr operator std::string_view() const { return name; }  // NOLINT(google-explicit-constructor)
  constexpr bool operator==(std::string_view other) const { return name == other; }
};

inline constexpr std::string_view kNanosecondsUnit = "nanoseconds";
inline constexpr std::string_view kBytesUnit = "bytes";
inline constexpr std::string_view kCountUnit = "count";

struct ColumnTable {
  using enum Subject;
  using enum ColumnKind;

  ColumnSpec samples{"samples", kCountUnit, kRunning};
  ColumnSpec cpu{"cpu", kNanosecondsUnit, kRunning, kFlow, kRunningState};
  ColumnSpec runqueue{"runqueue", kNanosecondsUnit, kWaiting, kFlow, kRunnableState};
  ColumnSpec blocked{"blocked", kNanosecondsUnit, kWaiting, kFlow, kBlockedState};
  ColumnSpec off_cpu{"off_cpu", kNanosecondsUnit, kWaiting, kFlow, kRunnableState | kBlockedState};
  ColumnSpec wall{"wall", kNanosecondsUnit, kWaiting, kFlow, kRunningState | kRunnableState | kBlockedState};
  ColumnSpec wakeup{"wakeup", kNanosecondsUnit, kWaiting};
  ColumnSpec overrun{"overrun", kNanosecondsUnit, kWaiting};  // Running stalls. `cpu` has that time too.
  ColumnSpec rss{"rss", kBytesUnit, kProcesses, kGauge};
  ColumnSpec cgroup_memory{"cgroup_memory", kBytesUnit, kProcesses, kGauge};
  ColumnSpec rss_growth{"rss_growth", kBytesUnit, kProcesses};
  ColumnSpec exits{"exits", kCountUnit, kProcesses, kFlow, 0, "exits"};
  ColumnSpec alloc_space{"alloc_space", kBytesUnit, kHeap, kFlow, 0, "alloc_objects"};
  ColumnSpec alloc_objects{"alloc_objects", kCountUnit, kHeap, kFlow, 0, "alloc_objects"};
  ColumnSpec inuse_space{"inuse_space", kBytesUnit, kHeap, kSnapshot, 0, "inuse_objects"};
  ColumnSpec inuse_objects{"inuse_objects", kCountUnit, kHeap, kSnapshot, 0, "inuse_objects"};
  ColumnSpec delay{"delay", kNanosecondsUnit, kLocks, kFlow, 0, "contentions"};
  ColumnSpec contentions{"contentions", kCountUnit, kLocks, kFlow, 0, "contentions"};
  ColumnSpec mpi_time{"mpi_time", kNanosecondsUnit, kMpi, kFlow, 0, "mpi_calls"};
  ColumnSpec mpi_calls{"mpi_calls", kCountUnit, kMpi, kFlow, 0, "mpi_calls"};
  ColumnSpec mpi_bytes{"mpi_bytes", kBytesUnit, kMpi, kFlow, 0, "mpi_calls"};
};
inline constexpr ColumnTable kColumns;

// What a label describes, from the widest to the narrowest. `push` makes a series for each host and service,
// and keeps the others on rows.
enum class LabelScope : uint8_t { kHost, kService, kProcess, kThread, kSample };

// Whether `push` lets a label leave the host.
enum class Pushed : uint8_t {
  kAlways,
  kWithoutIds,  // Less the ids that are new at each start, unless --keep-label names it.
  kOnRequest,   // Only if --keep-label names it.
  kNever
};

// The defaults describe a label from the user's config.
struct LabelSpec {
  std::string_view name;
  LabelScope scope = LabelScope::kHost;
  Pushed pushed = Pushed::kAlways;
  std::string_view column;       // The column whose rows it is on, if it is not on all.
  bool is_task_name = false;     // Linux cuts those to 15 bytes.
  bool survives_merging = true;  // Else the store drops it when it merges windows.
  bool is_reserved = true;       // Else the config may use the key too, for the rows that lack it.

  constexpr operator std::string_view() const { return name; }  // NOLINT(google-explicit-constructor)
  constexpr bool operator==(std::string_view other) const { return name == other; }
};

constexpr LabelSpec unreserved(std::string_view name, Pushed pushed, std::string_view column = {}) {
  return {
      .name = name, .scope = LabelScope::kSample, .pushed = pushed, .column = column, .is_reserved = false};
}

struct LabelTable {
  using enum LabelScope;
  using enum Pushed;

  LabelSpec host{"host"};  // Not stored: it is added where several hosts are read.
  LabelSpec unit{"unit", kService, kWithoutIds};
  LabelSpec container{"container", kService, kWithoutIds};
  LabelSpec pod{"pod", kService, kOnRequest};
  LabelSpec container_name{
      .name = "container_name", .scope = kService, .pushed = kWithoutIds, .is_reserved = false};
  LabelSpec pod_name{.name = "pod_name", .scope = kService, .pushed = kOnRequest, .is_reserved = false};
  LabelSpec pod_namespace{.name = "namespace", .scope = kService, .is_reserved = false};
  LabelSpec pid{"pid", kProcess, kOnRequest};
  LabelSpec comm{.name = "comm", .scope = kProcess, .pushed = kOnRequest, .is_task_name = true};
  LabelSpec exe{"exe", kProcess, kOnRequest};
  LabelSpec cmdline{"cmdline", kProcess, kOnRequest};  // Reserved.
  LabelSpec rank{"rank", kProcess, kOnRequest};
  LabelSpec tid{"tid", kThread, kOnRequest};
  LabelSpec thread{.name = "thread", .scope = kThread, .pushed = kOnRequest, .is_task_name = true};
  LabelSpec cgroup{"cgroup", kThread, kOnRequest};
  LabelSpec host_uid{"host_uid", kThread, kOnRequest};  // The real user id, or kInOtherRoot.
  LabelSpec unwind{"unwind", kSample, kOnRequest};
  LabelSpec jit_lacks{"jit_lacks", kSample, kOnRequest};
  LabelSpec interrupt{"interrupt", kSample, kOnRequest};
  LabelSpec wait{"wait", kSample, kAlways, kColumns.blocked};
  LabelSpec waker{"waker", kSample, kOnRequest, kColumns.blocked, true};
  LabelSpec preempted_by{"preempted_by", kSample, kOnRequest, kColumns.runqueue, true};
  LabelSpec file = unreserved("file", kOnRequest, kColumns.blocked);
  LabelSpec peer = unreserved("peer", kOnRequest, kColumns.blocked);
  LabelSpec peer_role = unreserved("peer_role", kOnRequest, kColumns.blocked);  // kServerRole or "client".
  LabelSpec parked = unreserved("parked", kOnRequest, kColumns.blocked);        // "yes" or "no".
  // A row with `stall` is one event, or the part of it that lies in one window. See profile/stalls.h.
  LabelSpec stall = unreserved("stall", kNever);
  LabelSpec began_us = unreserved("began_us", kNever);
  LabelSpec ongoing = unreserved("ongoing", kNever);
  LabelSpec pause = unreserved("pause", kNever);  // "gc" or "safepoint".
  LabelSpec waker_pid = unreserved("waker_pid", kNever, kColumns.blocked);
  LabelSpec waker_tid = unreserved("waker_tid", kNever, kColumns.blocked);
  LabelSpec holder_tid = unreserved("holder_tid", kNever, kColumns.blocked);
  // These are on the rows of sizes and exits.
  LabelSpec ppid = unreserved("ppid", kNever, kColumns.rss);
  LabelSpec started_us = unreserved("started_us", kNever, kColumns.rss);
  LabelSpec memory_limit = unreserved("memory_limit", kNever, kColumns.rss);
  LabelSpec exit_code = unreserved("exit_code", kNever, kColumns.exits);
  LabelSpec signal = unreserved("signal", kNever, kColumns.exits);
  LabelSpec oom = unreserved("oom", kNever, kColumns.exits);  // "yes".
  LabelSpec sender = unreserved("sender", kNever, kColumns.exits);
  LabelSpec sender_pid = unreserved("sender_pid", kNever, kColumns.exits);
  LabelSpec peak_rss = unreserved("peak_rss", kNever, kColumns.exits);
  LabelSpec last_rss = unreserved("last_rss", kNever, kColumns.exits);
  LabelSpec memory_used = unreserved("memory_used", kNever, kColumns.exits);
  LabelSpec lock = unreserved("lock", kOnRequest, kColumns.delay);
  LabelSpec lock_kind = unreserved("lock_kind", kOnRequest, kColumns.delay);
  LabelSpec mpi_call = unreserved("mpi_call", kOnRequest, kColumns.mpi_time);
  // In memory these are fields of Sample, which merging replaces by a whole minute or hour.
  LabelSpec time{.name = "time", .scope = kSample, .pushed = kNever, .survives_merging = false};
  LabelSpec until{.name = "until", .scope = kSample, .pushed = kNever, .survives_merging = false};
  LabelSpec time_us{.name = "time_us", .scope = kSample, .pushed = kNever, .survives_merging = false};
  LabelSpec length_us{.name = "length_us", .scope = kSample, .pushed = kNever, .survives_merging = false};
};
inline constexpr LabelTable kLabels;

// The `host_uid` of a thread whose root folder is not Wick's, as in a container or a chroot.
inline constexpr int64_t kInOtherRoot = -1;

// The `peer_role` of a socket that the waiting process connected itself, so that it waits for an answer.
inline constexpr std::string_view kServerRole = "server";

std::span<const ColumnSpec> all_columns();
std::span<const LabelSpec> all_labels();

// The entry of this name. Another tool's `inuse_X`, `alloc_X` or `mpi_X` is like Wick's columns with that
// prefix, and any other column, such as a counter's, is a flow of events. These have no name or unit.
ColumnSpec column_spec(std::string_view name);

// The entry of this key, or a nameless one with the defaults.
LabelSpec label_spec(std::string_view key);

// Whether the sums in summaries have this label. They leave out those that have many values.
bool is_summarized_label(std::string_view key);

// Whether the config cannot use this key.
bool is_reserved_label(std::string_view key);

// Whether `column` is one of those that the metric `sum`, such as `off_cpu`, adds up.
bool is_part_of(std::string_view sum, std::string_view column);

bool is_snapshot(std::string_view column);
bool is_gauge(std::string_view column);
inline bool is_level(std::string_view column) { return is_snapshot(column) || is_gauge(column); }

bool has_snapshot_column(const Profile& profile);

// Whether the sample has a value for any snapshot.
bool has_snapshot(const Profile& profile, size_t sample);

}  // namespace wick
