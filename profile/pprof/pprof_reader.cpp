#include "profile/pprof/pprof_reader.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "profile/pprof/comments.h"
#include "profile/pprof/pprof.h"
#include "profile/pprof/wire.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr size_t kCommentLimit = 1 << 20;

template <typename Row, typename... Arguments>
uint32_t append(std::vector<Row>& rows, Arguments&&... arguments) {
  rows.emplace_back(std::forward<Arguments>(arguments)...);
  return rows.size() - 1;
}

bool is_ascii(std::string_view text) {
  uint64_t bits = 0;
  for (; text.size() >= sizeof(bits); text.remove_prefix(sizeof(bits))) {
    uint64_t word = 0;
    std::memcpy(&word, text.data(), sizeof(word));
    bits |= word;
  }
  for (const char c : text) bits |= static_cast<uint8_t>(c);
  return (bits & 0x8080808080808080) == 0;
}

[[noreturn]] void undefined(std::string_view table, uint64_t id) {
  throw Malformed(fmt::format("{} {} is used but not defined", table, id));
}

}  // namespace

void PprofReader::Ids::define(uint64_t id, uint32_t row) {
  if (id == 0) throw Malformed(fmt::format("a {} has no id", table_));
  if (id == in_order_.size() + 1 && others_.empty()) {
    in_order_.push_back(row);
  } else if (id <= in_order_.size() || !others_.try_emplace(id, row).second) {
    throw Malformed(fmt::format("{} {} is defined twice", table_, id));
  }
}

uint32_t PprofReader::Ids::other(uint64_t id) const {
  const auto found = others_.find(id);
  if (found == others_.end()) undefined(table_, id);
  return found->second;
}

PprofReader::PprofReader(std::string_view fields, Rows rows) : is_distinct_(rows == Rows::kDistinct) {
  while (!fields.empty()) {
    const auto field = take_field<ProfileField>(fields);
    weight_.add(field.name, field.whole.size());
    if (const auto index = static_cast<size_t>(field.name); index < stretches_.size()) {
      Stretch& known = stretches_[index];
      known.bytes = {known.rows++ == 0 ? field.whole.begin() : known.bytes.begin(), field.whole.end()};
    }
  }
}

Result<> PprofReader::read(size_t samples) {
  const auto each_row = [this](ProfileField table, const auto& read_row) {
    each_message(stretch(table).bytes, table, read_row);
  };
  reserve(samples);
  each_row(ProfileField::kStringTable, [this](std::string_view text) { read_string(text); });
  if (strings_.empty() || strings_[0] != 0) throw Malformed("it has no string table that starts with \"\"");
  profile_.metadata = WICK_TRY(from_comments(read_comments()));
  read_header();
  each_row(ProfileField::kMapping, [this](std::string_view bytes) { read_mapping(bytes); });
  each_row(ProfileField::kFunction, [this](std::string_view bytes) { read_function(bytes); });
  each_row(ProfileField::kLocation, [this](std::string_view bytes) { read_location(bytes); });
  each_row(ProfileField::kSample, [this](std::string_view bytes) { read_sample(bytes); });
  return {};
}

void PprofReader::reserve(size_t samples) {
  // Each value takes a byte of the file at least.
  const size_t most_values = weight_.samples() == 0 ? SIZE_MAX : stretch(ProfileField::kSample).bytes.size();
  profile_.values.reserve(std::min(samples * stretch(ProfileField::kSampleType).rows, most_values));
  profile_.samples.reserve(samples);
  if (is_distinct_) return;
  profile_.strings.reserve(stretch(ProfileField::kStringTable).rows);
  profile_.functions.reserve(stretch(ProfileField::kFunction).rows);
  profile_.locations.reserve(stretch(ProfileField::kLocation).rows);
  profile_.stacks.reserve(samples);
  stacks_.reserve(samples);
}

uint64_t PprofReader::last_number(ProfileField field) const {
  return Numbers<ProfileField::kDefaultSampleType>(stretch(field).bytes)[field];
}

StringId PprofReader::string(uint64_t index) const {
  if (index >= strings_.size()) undefined("string", index);
  return strings_[index];
}

void PprofReader::read_string(std::string_view text) {
  const bool stays = !is_distinct_ && !text.empty() && is_ascii(text);
  strings_.push_back(stays ? append(profile_.strings, text) : builder_.string(text));
}

// Each comment once: a file could otherwise repeat a long one at the cost of a byte.
std::vector<std::string_view> PprofReader::read_comments() const {
  std::vector<std::string_view> comments;
  std::vector<bool> seen(profile_.strings.size());
  absl::flat_hash_set<std::string_view> texts;
  size_t count = 0;
  each_number(stretch(ProfileField::kComment).bytes, ProfileField::kComment, [&](uint64_t index) {
    check_limit(++count, kCommentLimit, "comments");
    if (!seen[string(index)] && texts.insert(text(index)).second) comments.emplace_back(text(index));
    seen[string(index)] = true;
  });
  return comments;
}

Column PprofReader::read_value_type(std::string_view bytes) const {
  const Numbers<ValueTypeField::kUnit> numbers(bytes);
  const std::string& name = text(numbers[ValueTypeField::kType]);
  const std::string& unit = text(numbers[ValueTypeField::kUnit]);
  check_limit(name.size() + unit.size(), 1024, "bytes in the name of a column");
  return {name, unit};
}

void PprofReader::read_header() {
  bool has_start = false;
  each_number(stretch(ProfileField::kTimeNanos).bytes, ProfileField::kTimeNanos, [&](uint64_t) {
    if (std::exchange(has_start, true)) throw Malformed("it holds several profiles, one after the other");
  });

  each_message(stretch(ProfileField::kSampleType).bytes, ProfileField::kSampleType,
               [this](std::string_view bytes) { profile_.columns.push_back(read_value_type(bytes)); });
  if (profile_.columns.empty()) throw Malformed("it has no columns");
  each_message(stretch(ProfileField::kPeriodType).bytes, ProfileField::kPeriodType,
               [this](std::string_view bytes) { profile_.period_type = read_value_type(bytes); });

  const auto start = static_cast<int64_t>(last_number(ProfileField::kTimeNanos));
  const auto duration = static_cast<int64_t>(last_number(ProfileField::kDurationNanos));
  if (start < 0 || duration < 0 || duration > INT64_MAX - start)
    throw Malformed("its start or duration is out of range");
  profile_.start = WallTime(std::chrono::nanoseconds(start));
  profile_.duration = std::chrono::nanoseconds(duration);
  profile_.period = static_cast<int64_t>(last_number(ProfileField::kPeriod));
  profile_.default_column = text(last_number(ProfileField::kDefaultSampleType));
}

void PprofReader::read_mapping(std::string_view bytes) {
  const Numbers<MappingField::kBuildId> numbers(bytes);
  const Mapping mapping{.file = string(numbers[MappingField::kFilename]),
                        .build_id = string(numbers[MappingField::kBuildId]),
                        .start = numbers[MappingField::kMemoryStart],
                        .limit = numbers[MappingField::kMemoryLimit],
                        .file_offset = numbers[MappingField::kFileOffset]};
  mappings_.define(numbers[MappingField::kId], builder_.mapping(mapping));
}

void PprofReader::read_function(std::string_view bytes) {
  const Numbers<FunctionField::kStartLine> numbers(bytes);
  const Function function{.name = string(numbers[FunctionField::kName]),
                          .system_name = string(numbers[FunctionField::kSystemName]),
                          .file = string(numbers[FunctionField::kFilename]),
                          .start_line = numbers.as_signed(FunctionField::kStartLine)};
  functions_.define(numbers[FunctionField::kId],
                    is_distinct_ ? builder_.function(function) : append(profile_.functions, function));
}

void PprofReader::read_location(std::string_view bytes) {
  lines_.clear();
  each_message(bytes, LocationField::kLine, [this](std::string_view nested) {
    const Numbers<LineField::kLine> line(nested);
    if (line[LineField::kFunctionId] == 0) return;
    lines_.push_back({functions_[line[LineField::kFunctionId]], line.as_signed(LineField::kLine)});
    check_limit(lines_.size(), pprof_limits::kLinesPerLocation, "inlined calls at one address");
  });
  most_lines_ = std::max(most_lines_, lines_.size());

  const Numbers<LocationField::kAddress> numbers(bytes);
  const uint64_t mapping = numbers[LocationField::kMappingId];
  Location location{.mapping = mapping == 0 ? builder_.mapping({}) : mappings_[mapping],
                    .address = numbers[LocationField::kAddress],
                    .lines = lines_};
  const LocationId id =
      is_distinct_ ? builder_.location(location) : append(profile_.locations, std::move(location));
  locations_.define(numbers[LocationField::kId], id);
}

// Any fields of a sample that include all of its frames.
StackId PprofReader::read_stack(std::string_view fields) {
  stack_.clear();
  each_number(fields, SampleField::kLocationId, [this](uint64_t id) {
    stack_.push_back(locations_[id]);
    check_limit(stack_.size(), pprof_limits::kLocationsPerStack, "frames in a stack");
  });
  // Queries expand each frame into its inlined calls.
  if (stack_.size() * most_lines_ > pprof_limits::kLinesPerStack) {
    size_t lines = 0;
    for (const LocationId id : stack_) lines += profile_.locations[id].lines.size();
    check_limit(lines, pprof_limits::kLinesPerStack, "calls in a stack");
  }
  return is_distinct_ ? builder_.stack(stack_) : append(profile_.stacks, stack_);
}

StackId PprofReader::stack_of(std::string_view fields) {
  if (last_stack_ && fields == stack_fields_) return *last_stack_;
  stack_fields_ = fields;
  if (is_distinct_) return last_stack_.emplace(read_stack(fields));
  const auto [known, is_new] = stacks_.try_emplace(fields);
  if (is_new) known->second = read_stack(fields);
  return last_stack_.emplace(known->second);
}

// Nothing for a label that is empty, or that goes into `sample`.
std::optional<Label> PprofReader::read_label(std::string_view bytes, Sample& sample) const {
  const Numbers<LabelField::kNumUnit> numbers(bytes);
  Label label{.key = string(numbers[LabelField::kKey]), .text = string(numbers[LabelField::kStr])};
  if (label.text != 0) return label;
  label.number = numbers.as_signed(LabelField::kNum);
  label.unit = string(numbers[LabelField::kNumUnit]);
  if (label.number == 0 && label.unit == 0) return std::nullopt;  // An empty text, which pprof drops too.
  const std::string_view key = profile_.strings[label.key];
  if (label.unit == label.key) label.unit = 0;
  if (label.number < 0 || label.unit != 0) return label;
  if (label.number < kSlotsPerSecond && key == kSlotLabel) {
    sample.offset = label.number * kSampleSlot;
    sample.length = kSampleSlot;
    return std::nullopt;
  }
  if (label.number == 0) return label;
  if (key == kLabels.time || key == kLabels.until) {
    (key == kLabels.time ? sample.time : sample.until) = unix_second(label.number);
  } else if (key == kLabels.time_us || key == kLabels.length_us) {
    (key == kLabels.time_us ? sample.offset : sample.length) = std::chrono::microseconds(label.number);
  } else {
    return label;
  }
  return std::nullopt;
}

// `fields` is the rest of a sample, from its first label.
void PprofReader::read_labels(std::string_view fields, Sample& sample) {
  const auto forget = [this] {
    label_fields_.clear();
    labels_.clear();
    label_set_.reset();
  };
  if (!fields.starts_with(label_fields_)) forget();
  const std::string_view rest = fields.substr(label_fields_.size());
  bool has_time = false;
  bool is_time_last = true;
  const char* end = rest.begin();
  each_message(rest, SampleField::kLabel, [&](std::string_view bytes) {
    const std::optional<Label> label = read_label(bytes, sample);
    has_time |= !label;
    if (!label) return;
    labels_.push_back(*label);
    check_limit(labels_.size(), pprof_limits::kLabelsPerSample, "labels on a sample");
    label_set_.reset();
    is_time_last &= !has_time;
    end = bytes.end();
  });
  if (!label_set_) label_set_ = builder_.label_set(labels_);
  sample.labels = *label_set_;
  label_fields_.append(rest.begin(), end);
  if (!is_time_last) forget();
}

void PprofReader::read_sample(std::string_view bytes) {
  values_.clear();
  std::string_view frames;
  std::string_view labels = bytes.substr(bytes.size());
  for (std::string_view rest = bytes; !rest.empty();) {
    const auto field = take_field<SampleField>(rest);
    if (field.name == SampleField::kLocationId) {
      frames = {frames.empty() ? field.whole.begin() : frames.begin(), field.whole.end()};
    } else if (field.name == SampleField::kValue) {
      field.each_number([this](uint64_t value) {
        values_.push_back(static_cast<int64_t>(value));
        check_limit(values_.size(), pprof_limits::kColumns, "columns");
      });
    } else if (field.name == SampleField::kLabel && labels.empty()) {
      labels = {field.whole.begin(), bytes.end()};
    }
  }
  if (values_.size() != profile_.columns.size()) {
    throw Malformed(
        fmt::format("a sample has {} values for {} columns", values_.size(), profile_.columns.size()));
  }

  Sample sample;
  read_labels(labels, sample);
  sample.stack = stack_of(frames);
  if (is_distinct_) {
    builder_.add(sample, values_);
    return;
  }
  profile_.samples.push_back(sample);
  profile_.values.insert(profile_.values.end(), values_.begin(), values_.end());
}

}  // namespace wick
