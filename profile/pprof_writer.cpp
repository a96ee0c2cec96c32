// deflate finds repeats only within 32 KiB, so each table is ordered to put similar rows side by side.
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>
#include <protozero/pbf_builder.hpp>
#include <tuple>

#include "profile/comments.h"
#include "profile/gzip.h"
#include "profile/pprof.h"
#include "profile/pprof_fields.h"

namespace wick {
namespace {

using protozero::pbf_builder;

// Gives the rows of one table their ids in the file: 1 to N, in the order of first use.
class Numbering {
 public:
  explicit Numbering(size_t rows) : ids_(rows) {}

  uint32_t id(uint32_t row) {
    if (ids_[row] == 0) {
      rows_.push_back(row);
      ids_[row] = rows_.size();
    }
    return ids_[row];
  }
  [[nodiscard]] const std::vector<uint32_t>& rows() const { return rows_; }

 private:
  std::vector<uint32_t> ids_;
  std::vector<uint32_t> rows_;
};

// The indexes at which `used` is set.
std::vector<uint32_t> indexes(const std::vector<bool>& used) {
  std::vector<uint32_t> result;
  for (uint32_t i = 0; i < used.size(); ++i) {
    if (used[i]) result.push_back(i);
  }
  return result;
}

// Protobuf reads an absent number as 0.
template <typename Field>
void put(pbf_builder<Field>& message, Field field, uint64_t value) {
  if (value != 0) message.add_uint64(field, value);
}

class Writer {
 public:
  explicit Writer(const Profile& profile)
      : profile_(profile),
        comments_(to_comments(profile.metadata)),
        mappings_(profile.mappings.size()),
        locations_(profile.locations.size()),
        functions_(profile.functions.size()) {
    string("");
  }

  std::string write() && {
    std::vector<uint32_t> stacks = used_stacks();
    number_locations(stacks);
    write_header();
    write_samples(sample_order(std::move(stacks)));
    write_mappings();
    write_locations();
    write_functions();
    for (const std::string& comment : comments_) out_.add_uint64(ProfileField::comment, string(comment));
    for (const std::string_view text : strings_)
      out_.add_string(ProfileField::string_table, text.data(), text.size());
    return std::move(bytes_);
  }

 private:
  // What the locations of one mapping know.
  struct Symbols {
    bool functions = false;
    bool files = false;
    bool lines = false;
  };

  uint32_t string(std::string_view text) {
    const auto [entry, is_new] = string_ids_.try_emplace(text, strings_.size());
    if (is_new) strings_.push_back(text);
    return entry->second;
  }
  uint32_t string(StringId id) { return string(profile_.strings[id]); }

  [[nodiscard]] std::vector<StackId> used_stacks() const {
    std::vector<bool> used(profile_.stacks.size());
    for (const Sample& sample : profile_.samples) used[sample.stack] = true;
    return indexes(used);
  }

  // By address, so that neighbours share their mapping, their function and most bytes of their address.
  // Mappings keep their order, since pprof takes the first for the main program.
  void number_locations(const std::vector<StackId>& stacks) {
    std::vector<bool> used(profile_.locations.size());
    for (const StackId stack : stacks) {
      for (const LocationId location : profile_.stacks[stack]) used[location] = true;
    }
    std::vector<LocationId> order = indexes(used);
    std::ranges::sort(order, {}, [this](LocationId id) {
      return std::tuple(profile_.locations[id].mapping, profile_.locations[id].address, id);
    });
    for (const LocationId id : order) {
      locations_.id(id);
      mappings_.id(profile_.locations[id].mapping);
    }
  }

  // By labels, then as a walk of the call tree: a sample then differs from the last one only near its leaf.
  std::vector<uint32_t> sample_order(std::vector<StackId> stacks) {
    std::ranges::sort(stacks, [this](StackId left, StackId right) {
      const auto& a = profile_.stacks[left];
      const auto& b = profile_.stacks[right];
      const auto [in_a, in_b] = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend());
      return in_b != b.rend() && (in_a == a.rend() || locations_.id(*in_a) < locations_.id(*in_b));
    });
    std::vector<uint32_t> rank(profile_.stacks.size());
    for (uint32_t i = 0; i < stacks.size(); ++i) rank[stacks[i]] = i;

    std::vector<uint32_t> order(profile_.samples.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](uint32_t index) {
      const Sample& sample = profile_.samples[index];
      return std::tuple(sample.labels, rank[sample.stack], sample.time, index);
    });
    return order;
  }

  void write_value_type(ProfileField field, const Column& column) {
    pbf_builder<ValueTypeField> message(out_, field);
    message.add_uint64(ValueTypeField::type, string(column.name));
    message.add_uint64(ValueTypeField::unit, string(column.unit));
  }

  void write_header() {
    for (const Column& column : profile_.columns) write_value_type(ProfileField::sample_type, column);
    put(out_, ProfileField::default_sample_type, string(profile_.default_column));
    put(out_, ProfileField::time_nanos, profile_.start.time_since_epoch().count());
    put(out_, ProfileField::duration_nanos, profile_.duration.count());
    write_value_type(ProfileField::period_type, profile_.period_type);
    put(out_, ProfileField::period, profile_.period);
  }

  static void write_number(pbf_builder<SampleField>& sample, uint32_t key, int64_t number,
                           uint32_t unit = 0) {
    pbf_builder<LabelField> label(sample, SampleField::label);
    label.add_uint64(LabelField::key, key);
    put(label, LabelField::num, number);
    // pprof drops a 0 that has no unit. The key is the unit that it assumes for the other numbers.
    put(label, LabelField::num_unit, number == 0 && unit == 0 ? key : unit);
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
      pbf_builder<LabelField> message(sample, SampleField::label);
      message.add_uint64(LabelField::key, key);
      message.add_uint64(LabelField::str, string(label.text));
    }
    return bytes;
  }

  void write_samples(const std::vector<uint32_t>& order) {
    const uint32_t time_key = string(time_label);
    const uint32_t until_key = string(until_label);
    LabelSetId encoded = UINT32_MAX;
    std::string labels;
    std::string bytes;
    std::vector<uint32_t> ids;
    for (const uint32_t index : order) {
      const Sample& sample = profile_.samples[index];
      if (std::exchange(encoded, sample.labels) != sample.labels) labels = encode_labels(sample.labels);
      ids.clear();
      for (const LocationId location : profile_.stacks[sample.stack]) ids.push_back(locations_.id(location));
      const std::span<const int64_t> values = profile_.values_of(index);

      bytes.clear();
      pbf_builder<SampleField> message(bytes);
      message.add_packed_uint32(SampleField::location_id, ids.begin(), ids.end());
      message.add_packed_int64(SampleField::value, values.begin(), values.end());
      bytes += labels;
      if (sample.time != 0) write_number(message, time_key, sample.time);
      if (sample.until != 0) write_number(message, until_key, sample.until);
      out_.add_message(ProfileField::sample, bytes);
    }
  }

  void write_mappings() {
    std::vector<Symbols> symbols(profile_.mappings.size());
    for (const LocationId id : locations_.rows()) {
      const Location& location = profile_.locations[id];
      Symbols& known = symbols[location.mapping];
      for (const Line& line : location.lines) {
        known.functions = true;
        known.files |= profile_.functions[line.function].file != 0;
        known.lines |= line.line != 0;
      }
    }
    for (const MappingId id : mappings_.rows()) {
      const Mapping& mapping = profile_.mappings[id];
      pbf_builder<MappingField> message(out_, ProfileField::mapping);
      put(message, MappingField::id, mappings_.id(id));
      put(message, MappingField::memory_start, mapping.start);
      put(message, MappingField::memory_limit, mapping.limit);
      put(message, MappingField::file_offset, mapping.file_offset);
      put(message, MappingField::filename, string(mapping.file));
      put(message, MappingField::build_id, string(mapping.build_id));
      // A mapping with no names at all stays open to later symbolization.
      put(message, MappingField::has_functions, symbols[id].functions);
      put(message, MappingField::has_filenames, symbols[id].files);
      put(message, MappingField::has_line_numbers, symbols[id].lines);
      put(message, MappingField::has_inline_frames, symbols[id].lines);
    }
  }

  void write_locations() {
    for (const LocationId id : locations_.rows()) {
      const Location& location = profile_.locations[id];
      pbf_builder<LocationField> message(out_, ProfileField::location);
      put(message, LocationField::id, locations_.id(id));
      put(message, LocationField::mapping_id, mappings_.id(location.mapping));
      put(message, LocationField::address, location.address);
      for (const Line& line : location.lines) {
        pbf_builder<LineField> nested(message, LocationField::line);
        put(nested, LineField::function_id, functions_.id(line.function));
        put(nested, LineField::line, line.line);
      }
    }
  }

  void write_functions() {
    for (const FunctionId id : functions_.rows()) {
      const Function& function = profile_.functions[id];
      pbf_builder<FunctionField> message(out_, ProfileField::function);
      put(message, FunctionField::id, functions_.id(id));
      put(message, FunctionField::name, string(function.name));
      put(message, FunctionField::system_name, string(function.system_name));
      put(message, FunctionField::filename, string(function.file));
      put(message, FunctionField::start_line, function.start_line);
    }
  }

  const Profile& profile_;
  const std::vector<std::string> comments_;
  Numbering mappings_;
  Numbering locations_;
  Numbering functions_;
  std::vector<std::string_view> strings_;
  absl::flat_hash_map<std::string_view, uint32_t> string_ids_;
  std::string bytes_;
  pbf_builder<ProfileField> out_{bytes_};
};

}  // namespace

std::string encode_pprof(const Profile& profile) { return gzip(Writer(profile).write()); }

}  // namespace wick
