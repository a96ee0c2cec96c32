// A ProfileBuilder for other tools' files. It takes frames as text, keeps to the limits, and counts what it
// cannot keep. No column's sum overflows, and the result can be written as pprof and read again.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "profile/profile_builder.h"

namespace wick {

// The loss of lines that are no part of the format, such as a tool's warnings.
inline constexpr std::string_view kUnreadableLines = "unreadable_lines";

// With the code EFBIG.
Failure past_limit(size_t limit, std::string_view what);

struct ImportedFrame {
  std::string_view function;  // If empty, the address stands for it.
  std::string_view file;
  int64_t line = 0;
  std::string_view module;
  uint64_t address = 0;
  bool is_inlined = false;  // Into the next frame, if that has the same address.
};

class ImportBuilder {
 public:
  // `file_bytes` is the size of the file as it was given, which sets the limit on memory.
  ImportBuilder(std::vector<Column> columns, size_t file_bytes);

  // These describe the next sample. Its frames come leaf first. A label without text is left out.
  Result<> add_frame(const ImportedFrame& frame);
  Result<> add_label(std::string_view key, std::string_view value);
  void add_label(std::string_view key, int64_t number);

  // Ends that sample. `time` is on any clock, and must be in the range of clock_time().
  Result<> add_sample(std::span<const int64_t> values, std::optional<std::chrono::nanoseconds> time = {});

  // For a format whose samples share their frames and stacks.
  Result<LocationId> location_of(const ImportedFrame& frame);
  Result<StackId> stack_of(std::span<const LocationId> leaf_first);
  Result<> add_sample(StackId stack, std::span<const int64_t> values,
                      std::optional<std::chrono::nanoseconds> time);

  // What makes Unix time of the samples' times. Without it, they stay as they are.
  void set_clock_offset(std::chrono::nanoseconds offset) { clock_offset_ = offset; }

  void lose(std::string_view cause, uint64_t count = 1);
  size_t add_column(const Column& column) { return builder_.column(column); }
  Profile& profile() { return builder_.profile(); }
  Profile finish() { return std::move(builder_.profile()); }

 private:
  StringId text(std::string_view text);
  void add_to(Location& location, const ImportedFrame& frame);
  void end_location();
  void place(Sample& sample, std::chrono::nanoseconds time);
  [[nodiscard]] Result<> check_memory() const;

  ProfileBuilder builder_;
  size_t memory_limit_;
  Location location_;  // Of inlined frames that wait for their caller.
  bool has_location_ = false;
  size_t frames_ = 0;
  std::vector<LocationId> stack_;
  std::vector<Label> labels_;
  std::vector<uint64_t> magnitudes_;  // By column, the sum of the absolute values.
  std::optional<std::chrono::nanoseconds> clock_offset_;
};

// Nothing for a time that is negative or over 130 years, so that the sum of two is always in range.
std::optional<std::chrono::nanoseconds> clock_time(int64_t seconds, int64_t nanoseconds);

}  // namespace wick
