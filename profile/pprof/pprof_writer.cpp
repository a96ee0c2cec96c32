// deflate finds repeats only within 32 KiB, so each table is ordered to put similar rows side by side.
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
#include "profile/pprof/pprof_stream.h"
#include "profile/schema.h"

namespace wick {
namespace {

using protozero::pbf_builder;

// Gives the rows of one table their ids in the file: 1 to N, in the order of first use.
class Numbering {
 public:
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
  uint32_t last_id_ = 0;
};

// Protobuf reads an absent number as 0.
template <typename Field>
void put(pbf_builder<Field>& message, Field field, uint64_t value) {
  if (value != 0) message.add_uint64(field, value);
}

class Writer {
 public:
  explicit Writer(const Profile& profile, PprofStream::Amend amend = {})
      : profile_(profile), amend_(std::move(amend)) {
    string("");
  }

  // A message with these samples, less the values that are `written`, and with what they need that earlier
  // messages lack.
  std::string write(std::vector<uint32_t> samples, std::span<const int64_t> written) {
    mappings_.grow(profile_.mappings.size());
    locations_.grow(profile_.locations.size());
    functions_.grow(profile_.functions.size());
    std::vector<uint32_t> stacks = stacks_of(samples);
    number_locations(stacks);
    if (std::exchange(is_first_, false)) write_header();
    put(out_, ProfileField::kDurationNanos, profile_.duration.count());  // The last one counts.
    if (written.empty()) sort_samples(samples, std::move(stacks));  // A second's samples pack well unsorted.
    write_samples(samples, written);
    const std::vector<LocationId> locations = locations_.take_new();
    write_mappings(locations);
    write_locations(locations);
    write_functions();
    write_comments();
    bytes_ += std::exchange(new_strings_, {});
    return std::exchange(bytes_, {});
  }

 private:
  // What the locations of one mapping know.
  struct Symbols {
    bool functions = false;
    bool files = false;
    bool lines = false;
  };

  uint32_t add_string(std::string_view text) {
    pbf_builder<ProfileField>(new_strings_).add_string(ProfileField::kStringTable, text.data(), text.size());
    return strings_++;
  }
  uint32_t string(std::string_view text) {
    const auto [entry, is_new] = string_ids_.try_emplace(absl::string_view(text.data(), text.size()));
    if (is_new) entry->second = add_string(text);
    return entry->second;
  }
  uint32_t string(StringId id) { return string(profile_.strings[id]); }

  [[nodiscard]] std::vector<StackId> stacks_of(const std::vector<uint32_t>& samples) const {
    std::vector<bool> listed(profile_.stacks.size());
    std::vector<StackId> stacks;
    for (const uint32_t index : samples) {
      const StackId stack = profile_.samples[index].stack;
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
      const Sample& sample = profile_.samples[index];
      return std::tuple(sample.labels, rank[sample.stack], sample.time, index);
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
    LabelSetId encoded = UINT32_MAX;
    std::string labels;
    std::string bytes;
    std::vector<uint32_t> ids;
    std::vector<int64_t> values;
    for (const uint32_t index : order) {
      const Sample& sample = profile_.samples[index];
      if (std::exchange(encoded, sample.labels) != sample.labels) labels = encode_labels(sample.labels);
      ids.clear();
      for (const LocationId location : profile_.stacks[sample.stack]) ids.push_back(locations_.id(location));
      values.assign(profile_.values_of(index).begin(), profile_.values_of(index).end());
      if (const size_t first = index * values.size(); first < written.size())
        std::ranges::transform(values, written.subspan(first), values.begin(), std::minus());

      bytes.clear();
      pbf_builder<SampleField> message(bytes);
      message.add_packed_uint32(SampleField::kLocationId, ids.begin(), ids.end());
      message.add_packed_int64(SampleField::kValue, values.begin(), values.end());
      bytes += labels;
      if (sample.has_time()) write_number(message, time_key, number_of(sample.time));
      if (sample.until != kNoTime) write_number(message, until_key, number_of(sample.until));
      if (sample.offset.count() > 0) write_number(message, string(kLabels.time_us), sample.offset.count());
      if (sample.has_fine_time()) write_number(message, string(kLabels.length_us), sample.length.count());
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
  PprofStream::Amend amend_;
  bool is_first_ = true;
  absl::flat_hash_set<std::string> comments_;
  Numbering mappings_;
  Numbering locations_;
  Numbering functions_;
  uint32_t strings_ = 0;
  absl::flat_hash_map<std::string, uint32_t> string_ids_;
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

struct PprofStream::State {
  State(const Profile& profile, Amend amend)
      : columns(profile.columns.size()), writer(profile, std::move(amend)) {}

  size_t columns;
  Writer writer;
  std::vector<int64_t> written;
};

PprofStream::PprofStream(Amend amend) : amend_(std::move(amend)) {}
PprofStream::~PprofStream() = default;

void PprofStream::begin_anew() { state_.reset(); }

Result<> PprofStream::update(const Profile& profile, uint64_t revision, const Write& write) {
  if (std::exchange(revision_, revision) != revision || (state_ && state_->columns != profile.columns.size()))
    begin_anew();
  const bool is_first = !state_;
  if (is_first) state_ = std::make_unique<State>(profile, amend_);
  auto& [columns, writer, written] = *state_;
  std::vector<uint32_t> changed;
  for (uint32_t index = 0; index < profile.samples.size(); ++index) {
    const size_t first = index * columns;
    if (first >= written.size() ||
        !std::ranges::equal(profile.values_of(index), std::span(written).subspan(first, columns))) {
      changed.push_back(index);
    }
  }
  const std::string message = writer.write(changed, written);
  written.resize(profile.values.size());
  for (const uint32_t index : changed) std::ranges::copy(profile.values_of(index), &written[index * columns]);
  return write(gzip_quickly(message), is_first).or_else([this](const Error&) { begin_anew(); });
}

}  // namespace wick
