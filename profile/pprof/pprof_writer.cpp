// deflate finds repeats only within 32 KiB, so each table is ordered to put similar rows side by side.
#include "profile/pprof/pprof_writer.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <numeric>
#include <protozero/pbf_builder.hpp>
#include <tuple>

#include "profile/made_up_name.h"
#include "profile/pprof/comments.h"
#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"
#include "profile/pprof/pprof_fields.h"
#include "profile/schema.h"

namespace wick {
namespace {

using protozero::pbf_builder;

// The ids that a file has given out.
struct FileIds {
  uint32_t mappings = 0;
  uint32_t locations = 0;
  uint32_t functions = 0;
  uint32_t strings = 0;
  absl::flat_hash_map<std::string, uint32_t> of_strings;
};

// Gives the rows of one table their ids in the file: 1 to N, in the order of first use.
class Numbering {
 public:
  explicit Numbering(uint32_t& last_id) : last_id_(last_id) {}

  void grow(size_t rows) { ids_.resize(rows); }

  uint32_t id(uint32_t row) {
    if (ids_[row] == 0) {
      new_rows_.push_back(row);
      ids_[row] = ++last_id_;
    }
    return ids_[row];
  }
  [[nodiscard]] bool has(uint32_t row) const { return ids_[row] != 0; }

  // The rows that have got an id since the last call.
  std::vector<uint32_t> take_new() { return std::exchange(new_rows_, {}); }

 private:
  std::vector<uint32_t> ids_;
  std::vector<uint32_t> new_rows_;
  uint32_t& last_id_;
};

// Protobuf reads an absent number as 0.
template <typename Field>
void put(pbf_builder<Field>& message, Field field, uint64_t value) {
  if (value != 0) message.add_uint64(field, value);
}

bool fills_a_slot(const Sample& row) {
  static_assert(kSlotsPerSecond * kSampleSlot == std::chrono::seconds(1));
  return row.length == kSampleSlot && (row.offset % kSampleSlot).count() == 0 &&
         row.offset < std::chrono::seconds(1);
}

class Writer {
 public:
  explicit Writer(const Profile& profile, PprofWriter::Amend amend = {},
                  std::shared_ptr<FileIds> file = std::make_shared<FileIds>())
      : profile_(profile), amend_(std::move(amend)), file_(std::move(file)) {
    string("");
  }

  [[nodiscard]] const std::shared_ptr<FileIds>& file() const { return file_; }

  std::string write(std::vector<uint32_t> samples, std::span<const int64_t> written) {
    rows_ = profile_.samples;
    values_ = profile_.values;
    if (std::exchange(is_first_, false)) write_header();
    put(out_, ProfileField::kDurationNanos, profile_.duration.count());  // The last one counts.
    write_with_names(std::move(samples), written);
    write_comments();
    return take_message();
  }

  std::string write_rows(std::span<const Sample> rows, std::span<const int64_t> values) {
    rows_ = rows;
    values_ = values;
    std::vector<uint32_t> samples(rows.size());
    std::iota(samples.begin(), samples.end(), 0);
    if (!rows.empty()) write_with_names(std::move(samples), {});
    return take_message();
  }

 private:
  void write_with_names(std::vector<uint32_t> samples, std::span<const int64_t> written) {
    mappings_.grow(profile_.mappings.size());
    locations_.grow(profile_.locations.size());
    functions_.grow(profile_.functions.size());
    std::vector<uint32_t> stacks = stacks_of(samples);
    number_locations(stacks);
    if (written.empty()) sort_samples(samples, std::move(stacks));  // A second's samples pack well unsorted.
    write_samples(samples, written);
    const std::vector<LocationId> locations = locations_.take_new();
    write_mappings(locations);
    write_locations(locations);
    write_functions();
  }

  std::string take_message() {
    bytes_ += std::exchange(new_strings_, {});
    return std::exchange(bytes_, {});
  }

  // What the locations of one mapping know.
  struct Symbols {
    bool functions = false;
    bool files = false;
    bool lines = false;
  };

  uint32_t add_string(std::string_view text) {
    pbf_builder<ProfileField>(new_strings_).add_string(ProfileField::kStringTable, text.data(), text.size());
    return file_->strings++;
  }
  uint32_t string(std::string_view text) {
    const auto [entry, is_new] = file_->of_strings.try_emplace(absl::string_view(text.data(), text.size()));
    if (is_new) entry->second = add_string(text);
    return entry->second;
  }
  uint32_t string(StringId id) { return string(profile_.strings[id]); }

  [[nodiscard]] std::vector<StackId> stacks_of(const std::vector<uint32_t>& samples) const {
    std::vector<bool> listed(profile_.stacks.size());
    std::vector<StackId> stacks;
    for (const uint32_t index : samples) {
      const StackId stack = rows_[index].stack;
      if (!listed[stack]) stacks.push_back(stack);
      listed[stack] = true;
    }
    return stacks;
  }

  // By address, so that neighbours share their mapping, their function and most bytes of their address.
  // Mappings keep their order, since pprof takes the first for the main program.
  void number_locations(const std::vector<StackId>& stacks) {
    std::vector<bool> listed(profile_.locations.size());
    std::vector<LocationId> order;
    for (const StackId stack : stacks) {
      for (const LocationId location : profile_.stacks[stack]) {
        if (locations_.has(location) || listed[location]) continue;
        listed[location] = true;
        order.push_back(location);
      }
    }
    std::ranges::sort(order, {}, [this](LocationId id) {
      return std::tuple(profile_.locations[id].mapping, profile_.locations[id].address, id);
    });
    for (const LocationId id : order) {
      locations_.id(id);
      mappings_.id(profile_.locations[id].mapping);
    }
  }

  // By labels, then as a walk of the call tree: a sample then differs from the last one only near its leaf.
  void sort_samples(std::vector<uint32_t>& order, std::vector<StackId> stacks) {
    std::ranges::sort(stacks, [this](StackId left, StackId right) {
      const auto& a = profile_.stacks[left];
      const auto& b = profile_.stacks[right];
      const auto [in_a, in_b] = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend());
      return in_b != b.rend() && (in_a == a.rend() || locations_.id(*in_a) < locations_.id(*in_b));
    });
    std::vector<uint32_t> rank(profile_.stacks.size());
    for (uint32_t i = 0; i < stacks.size(); ++i) rank[stacks[i]] = i;

    std::ranges::sort(order, {}, [&](uint32_t index) {
      const Sample& sample = rows_[index];
      return std::tuple(sample.labels, rank[sample.stack], sample.time, sample.offset, index);
    });
  }

  void write_value_type(ProfileField field, const Column& column) {
    pbf_builder<ValueTypeField> message(out_, field);
    message.add_uint64(ValueTypeField::kType, string(column.name));
    message.add_uint64(ValueTypeField::kUnit, string(column.unit));
  }

  void write_header() {
    for (const Column& column : profile_.columns) write_value_type(ProfileField::kSampleType, column);
    put(out_, ProfileField::kDefaultSampleType, string(profile_.default_column));
    put(out_, ProfileField::kTimeNanos, profile_.start.time_since_epoch().count());
    write_value_type(ProfileField::kPeriodType, profile_.period_type);
    put(out_, ProfileField::kPeriod, profile_.period);
  }

  static void write_number(pbf_builder<SampleField>& sample, uint32_t key, int64_t number,
                           uint32_t unit = 0) {
    pbf_builder<LabelField> label(sample, SampleField::kLabel);
    label.add_uint64(LabelField::kKey, key);
    put(label, LabelField::kNum, number);
    // pprof drops a 0 that has no unit. The key is the unit that it assumes for the other numbers.
    put(label, LabelField::kNumUnit, number == 0 && unit == 0 ? key : unit);
  }

  std::string encode_labels(LabelSetId id) {
    std::string bytes;
    bytes.reserve(profile_.label_sets[id].size() * 16);
    pbf_builder<SampleField> sample(bytes);
    for (const Label& label : profile_.label_sets[id]) {
      const uint32_t key = string(label.key);
      if (label.text == 0) {
        write_number(sample, key, label.number, string(label.unit));
        continue;
      }
      pbf_builder<LabelField> message(sample, SampleField::kLabel);
      message.add_uint64(LabelField::kKey, key);
      message.add_uint64(LabelField::kStr, string(label.text));
    }
    return bytes;
  }

  void write_samples(const std::vector<uint32_t>& order, std::span<const int64_t> written) {
    const uint32_t time_key = string(kLabels.time);
    const uint32_t until_key = string(kLabels.until);
    std::optional<uint32_t> slot_key;
    const size_t width = rows_.empty() ? 0 : values_.size() / rows_.size();
    LabelSetId encoded = UINT32_MAX;
    std::string labels;
    std::string bytes;
    std::vector<uint32_t> ids;
    std::vector<int64_t> values;
    for (const uint32_t index : order) {
      const Sample& sample = rows_[index];
      if (std::exchange(encoded, sample.labels) != sample.labels) labels = encode_labels(sample.labels);
      ids.clear();
      for (const LocationId location : profile_.stacks[sample.stack]) ids.push_back(locations_.id(location));
      const std::span<const int64_t> own = values_.subspan(index * width, width);
      values.assign(own.begin(), own.end());
      if (const size_t first = index * values.size(); first < written.size())
        std::ranges::transform(values, written.subspan(first), values.begin(), std::minus());

      bytes.clear();
      pbf_builder<SampleField> message(bytes);
      message.add_packed_uint32(SampleField::kLocationId, ids.begin(), ids.end());
      message.add_packed_int64(SampleField::kValue, values.begin(), values.end());
      bytes += labels;
      const bool is_slot = fills_a_slot(sample);
      if (is_slot && !slot_key) slot_key = string(kSlotLabel);
      if (is_slot) write_number(message, *slot_key, sample.offset / kSampleSlot);
      if (sample.has_time()) write_number(message, time_key, number_of(sample.time));
      if (sample.until != kNoTime) write_number(message, until_key, number_of(sample.until));
      if (!is_slot && sample.offset.count() > 0)
        write_number(message, string(kLabels.time_us), sample.offset.count());
      if (!is_slot && sample.has_fine_time())
        write_number(message, string(kLabels.length_us), sample.length.count());
      out_.add_message(ProfileField::kSample, bytes);
    }
  }

  void write_mappings(const std::vector<LocationId>& locations) {
    std::vector<Symbols> symbols(profile_.mappings.size());
    for (const LocationId id : locations) {
      const Location& location = profile_.locations[id];
      Symbols& known = symbols[location.mapping];
      for (const Line& line : location.lines) {
        known.functions |= !has_made_up_name(profile_, profile_.functions[line.function]);
        known.files |= profile_.functions[line.function].file != 0;
        known.lines |= line.line != 0;
      }
    }
    for (const MappingId id : mappings_.take_new()) {
      const Mapping& mapping = profile_.mappings[id];
      pbf_builder<MappingField> message(out_, ProfileField::kMapping);
      put(message, MappingField::kId, mappings_.id(id));
      put(message, MappingField::kMemoryStart, mapping.start);
      put(message, MappingField::kMemoryLimit, mapping.limit);
      put(message, MappingField::kFileOffset, mapping.file_offset);
      put(message, MappingField::kFilename, string(mapping.file));
      put(message, MappingField::kBuildId, string(mapping.build_id));
      // A mapping with no names at all stays open to later symbolization.
      put(message, MappingField::kHasFunctions, symbols[id].functions);
      put(message, MappingField::kHasFilenames, symbols[id].files);
      put(message, MappingField::kHasLineNumbers, symbols[id].lines);
      put(message, MappingField::kHasInlineFrames, symbols[id].lines);
    }
  }

  void write_locations(const std::vector<LocationId>& locations) {
    for (const LocationId id : locations) {
      const Location& location = profile_.locations[id];
      pbf_builder<LocationField> message(out_, ProfileField::kLocation);
      put(message, LocationField::kId, locations_.id(id));
      put(message, LocationField::kMappingId, mappings_.id(location.mapping));
      put(message, LocationField::kAddress, location.address);
      for (const Line& line : location.lines) {
        pbf_builder<LineField> nested(message, LocationField::kLine);
        put(nested, LineField::kFunctionId, functions_.id(line.function));
        put(nested, LineField::kLine, line.line);
      }
    }
  }

  void write_functions() {
    for (const FunctionId id : functions_.take_new()) {
      const Function& function = profile_.functions[id];
      pbf_builder<FunctionField> message(out_, ProfileField::kFunction);
      put(message, FunctionField::kId, functions_.id(id));
      put(message, FunctionField::kName, string(function.name));
      put(message, FunctionField::kSystemName, string(function.system_name));
      put(message, FunctionField::kFilename, string(function.file));
      put(message, FunctionField::kStartLine, function.start_line);
    }
  }

  void write_comments() {
    Metadata metadata = profile_.metadata;
    if (amend_) amend_(metadata);
    const std::vector<std::string> comments = to_comments(metadata);
    for (const std::string& comment : comments) {
      if (!comments_.contains(comment)) out_.add_uint64(ProfileField::kComment, add_string(comment));
    }
    comments_ = {comments.begin(), comments.end()};
  }

  const Profile& profile_;
  PprofWriter::Amend amend_;
  std::shared_ptr<FileIds> file_;
  std::span<const Sample> rows_;  // Those that the message is taken from.
  std::span<const int64_t> values_;
  bool is_first_ = true;
  absl::flat_hash_set<std::string> comments_;
  Numbering mappings_{file_->mappings};
  Numbering locations_{file_->locations};
  Numbering functions_{file_->functions};
  std::string new_strings_;
  std::string bytes_;
  pbf_builder<ProfileField> out_{bytes_};
};

}  // namespace

std::string encode_pprof(const Profile& profile) {
  std::vector<uint32_t> samples(profile.samples.size());
  std::iota(samples.begin(), samples.end(), 0);
  return gzip(Writer(profile).write(std::move(samples), {}));
}

struct PprofWriter::State {
  Writer writer;
};

PprofWriter::PprofWriter(const Profile& profile, Amend amend)
    : state_(new State{Writer(profile, std::move(amend))}) {}
PprofWriter::PprofWriter(const Profile& names, PprofWriter& first)
    : state_(new State{Writer(names, {}, first.state_->writer.file())}) {}
PprofWriter::~PprofWriter() = default;

std::string PprofWriter::write(std::vector<uint32_t> samples, std::span<const int64_t> written) {
  return state_->writer.write(std::move(samples), written);
}

std::string PprofWriter::write_rows(std::span<const Sample> rows, std::span<const int64_t> values) {
  return state_->writer.write_rows(rows, values);
}

}  // namespace wick
