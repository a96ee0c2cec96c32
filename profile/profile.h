// A profile in memory: pprof's model, with stacks and label sets shared between samples.
//
// Ids are indexes into the profile's own vectors. String 0 is empty, and every string is valid UTF-8.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "profile/times.h"

namespace wick {

using StringId = uint32_t;
using MappingId = uint32_t;
using FunctionId = uint32_t;
using LocationId = uint32_t;
using StackId = uint32_t;
using LabelSetId = uint32_t;

struct Column {
  std::string name;
  std::string unit;
  bool operator==(const Column&) const = default;
};

struct Mapping {
  StringId file = 0;
  StringId build_id = 0;
  uint64_t start = 0;
  uint64_t limit = 0;
  uint64_t file_offset = 0;
  bool operator==(const Mapping&) const = default;
};

struct Function {
  StringId name = 0;
  StringId system_name = 0;
  StringId file = 0;
  int64_t start_line = 0;
  bool operator==(const Function&) const = default;
};

struct Line {
  FunctionId function = 0;
  int64_t line = 0;
  bool operator==(const Line&) const = default;
};

struct Location {
  MappingId mapping = 0;
  uint64_t address = 0;
  std::vector<Line> lines;  // The innermost inlined call first. Empty if the address has no name.
  bool operator==(const Location&) const = default;
};

// Text if `text` is not 0, else a number.
struct Label {
  StringId key = 0;
  StringId text = 0;
  int64_t number = 0;
  StringId unit = 0;
  bool operator==(const Label&) const = default;
};

struct Sample {
  StackId stack = 0;
  LabelSetId labels = 0;
  // The labels `time` and `until`, or kNoTime. They stand apart so that label sets repeat.
  UnixSecond time;
  UnixSecond until;
  // Unless `length` is 0, its values lie in exactly that stretch, which begins `offset` into `time`.
  std::chrono::microseconds offset{};
  std::chrono::microseconds length{};

  [[nodiscard]] bool has_time() const { return time != kNoTime; }
  // Whether its values are spread over span(), and do not all fall in the second `time`.
  [[nodiscard]] bool is_spread() const { return has_time() && until > time; }
  [[nodiscard]] SecondSpan span() const { return {time, until}; }

  [[nodiscard]] bool has_fine_time() const { return length.count() > 0; }
  // Where its values lie, as closely as that is known. It must have a time.
  [[nodiscard]] TimeSpan stretch() const;
  // Sets all four times, to the microsecond. Adjacent stretches stay adjacent.
  void set_stretch(TimeSpan stretch);
  bool operator==(const Sample&) const = default;
};

struct RateChange {
  WallTime time;
  uint32_t frequency = 0;
  std::chrono::nanoseconds threshold{};  // Waits this long are exact. 0 without off-CPU time.
  std::chrono::nanoseconds stall{};      // Waits this long are single events. 0 in format 1.
  bool operator==(const RateChange&) const = default;
};

// docs/reference/profile-format.md says what each means.
enum class EpisodeKind : uint8_t {
  kPause,
  kMark,
  kBoost,
  kGap,
  kSuspend,
  kClockStep,
  kOffCpuGap,
  kResampled,
  kAveraged,
  kTrigger
};

// A moment or a stretch of time that a reader has to know about.
struct Episode {
  EpisodeKind kind = EpisodeKind::kMark;
  WallTime start;
  std::chrono::nanoseconds length{};
  std::string text;

  [[nodiscard]] WallTime end() const { return start + length; }
  bool operator==(const Episode&) const = default;
};

// What Wick records beside the samples. All empty in another tool's profile.
struct Metadata {
  std::string host;
  std::string kernel;
  std::string cpu_model;
  std::vector<RateChange> rates;
  std::map<std::string, uint64_t> lost;  // By cause.
  std::vector<Episode> episodes;
  // How many whole runs of a command `wick record` saw: 0 if it recorded a stretch of time.
  std::optional<uint32_t> runs;
  bool operator==(const Metadata&) const = default;
};

// Of a profile that a query made from a summary. It stands for several files, and is never stored.
struct SummedFiles {
  size_t files = 1;
  std::vector<int64_t> records;  // For each sample, how many rows of those files it adds up. Or empty.
  std::set<std::string> label_keys;
};

// What a query's --frames has taken from a stack. It is never stored.
struct StackFold {
  bool has_frames = false;
  bool has_leaf = false;
  bool has_kernel = false;
};

struct Profile {
  std::vector<Column> columns;
  std::string default_column;
  WallTime start;
  std::chrono::nanoseconds duration{};
  Column period_type;
  int64_t period = 0;
  Metadata metadata;

  std::vector<std::string> strings{""};
  std::vector<Mapping> mappings;
  std::vector<Function> functions;
  std::vector<Location> locations;
  std::vector<std::vector<LocationId>> stacks;  // The leaf first.
  std::vector<std::vector<Label>> label_sets;
  std::vector<Sample> samples;
  std::vector<int64_t> values;  // A row of one value a column for each sample.

  std::optional<SummedFiles> summed;
  std::vector<StackFold> folds;                            // By stack, or empty.
  std::map<std::string, double, std::less<>> least_draws;  // By metric. See note_least_draws().

  [[nodiscard]] size_t files() const { return summed ? summed->files : 1; }
  [[nodiscard]] StackFold fold_of(StackId id) const { return id < folds.size() ? folds[id] : StackFold(); }
  [[nodiscard]] std::span<const int64_t> values_of(size_t sample) const {
    return std::span(values).subspan(sample * columns.size(), columns.size());
  }
};

// The column to show when none is asked for. As in pprof, the last stands in for a default that is not there.
std::string default_column_of(const Profile& profile);

// Gives a label to every sample that has none with this key. Empty text adds nothing.
void add_label(Profile& profile, const std::string& key, const std::string& text);

// The index of `column`. A new one goes last, and is 0 in every sample.
size_t add_column(Profile& profile, const Column& column);

}  // namespace wick
