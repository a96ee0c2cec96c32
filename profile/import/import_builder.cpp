#include "profile/import/import_builder.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/import/import_limits.h"
#include "profile/pprof/pprof_weight.h"

namespace wick {

using namespace std::chrono_literals;

Failure past_limit(size_t limit, std::string_view what) {
  return fail(fmt::format("it has more than the limit of {} {}", limit, what),
              "record for a shorter time, or give a part of the file", EFBIG);
}

std::optional<std::chrono::nanoseconds> clock_time(int64_t seconds, int64_t nanoseconds) {
  if (seconds < 0 || seconds > UINT32_MAX || nanoseconds < 0 || nanoseconds >= std::nano::den)
    return std::nullopt;
  return std::chrono::seconds(seconds) + std::chrono::nanoseconds(nanoseconds);
}

ImportBuilder::ImportBuilder(std::vector<Column> columns, size_t file_bytes)
    : builder_(std::move(columns)),
      memory_limit_(std::min(memory_limit(file_bytes), import_limits::kMemory)) {}

// Two names that differ only in invalid bytes become one, so that is a loss.
StringId ImportBuilder::text(std::string_view text) {
  if (text.empty()) return 0;
  const size_t known = profile().strings.size();
  const StringId id = builder_.string(text);
  if (id == known && profile().strings[id] != text) lose("names_not_utf8");
  return id;
}

Result<> ImportBuilder::add_frame(const ImportedFrame& frame) {
  if (++frames_ > import_limits::kFramesPerStack)
    return past_limit(import_limits::kFramesPerStack, "frames in a stack");
  if (location_.address != frame.address || frame.function.empty() ||
      location_.lines.size() == pprof_limits::kLinesPerLocation)
    end_location();
  has_location_ = true;
  add_to(location_, frame);
  if (!frame.is_inlined || frame.function.empty()) end_location();
  return check_memory();
}

void ImportBuilder::add_to(Location& location, const ImportedFrame& frame) {
  location.mapping = builder_.mapping({.file = text(frame.module)});
  location.address = frame.address;
  if (const StringId name = text(frame.function); name != 0)
    location.lines.push_back({builder_.function({name, name, text(frame.file)}), frame.line});
}

void ImportBuilder::end_location() {
  if (std::exchange(has_location_, false)) stack_.push_back(builder_.location(location_));
  location_.lines.clear();
}

Result<> ImportBuilder::add_label(std::string_view key, std::string_view value) {
  if (labels_.size() >= import_limits::kLabelsPerSample)
    return past_limit(import_limits::kLabelsPerSample, "labels on a sample");
  if (!value.empty()) labels_.push_back({.key = text(key), .text = text(value)});
  return {};
}

void ImportBuilder::add_label(std::string_view key, int64_t number) {
  labels_.push_back({.key = text(key), .number = number});
}

Result<LocationId> ImportBuilder::location_of(const ImportedFrame& frame) {
  Location location;
  add_to(location, frame);
  WICK_CHECK(check_memory());
  return builder_.location(location);
}

Result<StackId> ImportBuilder::stack_of(std::span<const LocationId> leaf_first) {
  if (leaf_first.size() > import_limits::kFramesPerStack)
    return past_limit(import_limits::kFramesPerStack, "frames in a stack");
  return builder_.stack(leaf_first);
}

Result<> ImportBuilder::add_sample(std::span<const int64_t> values,
                                   std::optional<std::chrono::nanoseconds> time) {
  end_location();
  const StackId stack = builder_.stack(stack_);
  stack_.clear();
  frames_ = 0;
  return add_sample(stack, values, time);
}

Result<> ImportBuilder::add_sample(StackId stack, std::span<const int64_t> values,
                                   std::optional<std::chrono::nanoseconds> time) {
  magnitudes_.resize(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    magnitudes_[i] += values[i] < 0 ? -static_cast<uint64_t>(values[i]) : values[i];
    if (magnitudes_[i] > INT64_MAX)
      return fail("the values add up to more than a 64-bit number holds", "write them in a larger unit");
  }
  Sample sample{.stack = stack, .labels = builder_.label_set(labels_)};
  labels_.clear();
  if (time) place(sample, *time);
  builder_.add(sample, values);
  return check_memory();
}

// In the slots of Wick's own samples, so that they add up as those do.
void ImportBuilder::place(Sample& sample, std::chrono::nanoseconds time) {
  // The second 0 stands for no time at all, so a clock that starts there is put forward.
  if (!clock_offset_) clock_offset_ = time < 1s ? 1s : 0s;
  const std::chrono::nanoseconds moment = std::max<std::chrono::nanoseconds>(time + *clock_offset_, 1s);
  const WallTime first(moment - moment % kSampleSlot);
  sample.set_stretch({first, first + kSampleSlot});

  Profile& all = profile();
  const WallTime end = std::max(all.start + all.duration, first + kSampleSlot);
  all.start = all.start == WallTime() ? first : std::min(all.start, first);
  all.duration = end - all.start;
  // That is only from the first sample to the last, which a comparison must not take for the recorded time.
  all.metadata.runs = 1;
}

void ImportBuilder::lose(std::string_view cause, uint64_t count) {
  uint64_t& sum = profile().metadata.lost[std::string(cause)];
  sum += std::min<uint64_t>(count, INT64_MAX - sum);
}

Result<> ImportBuilder::check_memory() const {
  if (builder_.memory_bytes() <= memory_limit_) return {};
  return past_limit(memory_limit_, "bytes of names, stacks and samples");
}

}  // namespace wick
