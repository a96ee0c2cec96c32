// Fields may come in any order, so the reader makes one pass for each table, referenced tables first.
// Like protozero, it throws on bad input; decode_pprof turns that into a Result.
#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <array>
#include <protozero/pbf_message.hpp>
#include <stdexcept>

#include "profile/comments.h"
#include "profile/gzip.h"
#include "profile/pprof.h"
#include "profile/pprof_fields.h"
#include "profile/profile_builder.h"

namespace wick {
namespace {

using protozero::data_view;
using protozero::pbf_message;
using protozero::pbf_wire_type;

struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void check_limit(size_t count, size_t limit, std::string_view what) {
  if (count > limit) throw Malformed(fmt::format("it has more than the limit of {} {}", limit, what));
}

// Calls `visit` with each string or nested message in `field`.
template <typename Field, typename Visit>
void each_message(data_view bytes, Field field, const Visit& visit) {
  for (pbf_message<Field> message(bytes); message.next(field, pbf_wire_type::length_delimited);) {
    visit(message.get_view());
  }
}

// Replaces `numbers` with those of a repeated field, packed or not.
template <typename Field, typename Number>
void read_repeated(data_view bytes, Field field, std::vector<Number>& numbers, size_t limit,
                   std::string_view what) {
  numbers.clear();
  const auto add = [&](uint64_t number) {
    numbers.push_back(static_cast<Number>(number));
    check_limit(numbers.size(), limit, what);
  };
  for (pbf_message<Field> message(bytes); message.next(field);) {
    if (message.wire_type() == pbf_wire_type::varint) {
      add(message.get_uint64());
    } else if (message.wire_type() == pbf_wire_type::length_delimited) {
      for (const uint64_t number : message.get_packed_uint64()) add(number);
    } else {
      message.skip();
    }
  }
}

// The single numbers of one message, by field. An absent one is 0.
template <typename Field>
class Numbers {
 public:
  explicit Numbers(data_view bytes) {
    for (protozero::pbf_reader message(bytes); message.next();) {
      if (message.wire_type() == pbf_wire_type::varint && message.tag() < numbers_.size()) {
        numbers_[message.tag()] = message.get_uint64();
      } else {
        message.skip();
      }
    }
  }
  uint64_t operator[](Field field) const { return numbers_[static_cast<size_t>(field)]; }
  [[nodiscard]] int64_t as_signed(Field field) const { return static_cast<int64_t>((*this)[field]); }

 private:
  std::array<uint64_t, 16> numbers_{};
};

// From the ids that a file chose for one table to the builder's.
class Ids {
 public:
  explicit Ids(std::string_view table) : table_(table) {}

  void define(uint64_t id, uint32_t row) {
    if (id == 0) throw Malformed(fmt::format("a {} has no id", table_));
    if (!rows_.try_emplace(id, row).second)
      throw Malformed(fmt::format("{} {} is defined twice", table_, id));
  }
  uint32_t operator[](uint64_t id) const {
    const auto found = rows_.find(id);
    if (found == rows_.end()) throw Malformed(fmt::format("{} {} is used but not defined", table_, id));
    return found->second;
  }

 private:
  std::string_view table_;
  absl::flat_hash_map<uint64_t, uint32_t> rows_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes.data(), bytes.size()) {}

  Result<Profile> read() && {
    read_strings();
    profile_.metadata = WICK_TRY(from_comments(read_comments()));
    read_header();
    each_message(bytes_, ProfileField::mapping, [this](data_view bytes) { read_mapping(bytes); });
    each_message(bytes_, ProfileField::function, [this](data_view bytes) { read_function(bytes); });
    each_message(bytes_, ProfileField::location, [this](data_view bytes) { read_location(bytes); });
    each_message(bytes_, ProfileField::sample, [this](data_view bytes) { read_sample(bytes); });
    return std::move(profile_);
  }

 private:
  static constexpr size_t comment_limit = 1 << 20;

  [[nodiscard]] StringId string(uint64_t index) const {
    if (index >= strings_.size()) throw Malformed(fmt::format("string {} is used but not defined", index));
    return strings_[index];
  }
  [[nodiscard]] const std::string& text(uint64_t index) const { return profile_.strings[string(index)]; }

  void read_strings() {
    each_message(bytes_, ProfileField::string_table, [this](data_view bytes) {
      strings_.push_back(builder_.string({bytes.data(), bytes.size()}));
    });
    if (strings_.empty() || strings_[0] != 0) throw Malformed("it has no string table that starts with \"\"");
  }

  // Each comment once: a file could otherwise repeat a long one at the cost of a byte.
  [[nodiscard]] std::vector<std::string_view> read_comments() const {
    std::vector<uint64_t> indexes;
    read_repeated(bytes_, ProfileField::comment, indexes, comment_limit, "comments");
    std::vector<std::string_view> comments;
    std::vector<bool> seen(profile_.strings.size());
    for (const uint64_t index : indexes) {
      if (!seen[string(index)]) comments.emplace_back(text(index));
      seen[string(index)] = true;
    }
    return comments;
  }

  [[nodiscard]] Column read_value_type(data_view bytes) const {
    const Numbers<ValueTypeField> numbers(bytes);
    Column column{text(numbers[ValueTypeField::type]), text(numbers[ValueTypeField::unit])};
    check_limit(column.name.size() + column.unit.size(), 1024, "bytes in the name of a column");
    return column;
  }

  void read_header() {
    std::vector<int64_t> starts;
    read_repeated(bytes_, ProfileField::time_nanos, starts, comment_limit, "start times");
    if (starts.size() > 1) throw Malformed("it holds several profiles, one after the other");

    each_message(bytes_, ProfileField::sample_type, [this](data_view bytes) {
      profile_.columns.push_back(read_value_type(bytes));
      check_limit(profile_.columns.size(), pprof_limits::columns, "columns");
    });
    if (profile_.columns.empty()) throw Malformed("it has no columns");
    each_message(bytes_, ProfileField::period_type,
                 [this](data_view bytes) { profile_.period_type = read_value_type(bytes); });

    const Numbers<ProfileField> numbers(bytes_);
    const int64_t start = numbers.as_signed(ProfileField::time_nanos);
    const int64_t duration = numbers.as_signed(ProfileField::duration_nanos);
    if (start < 0 || duration < 0 || duration > INT64_MAX - start) {
      throw Malformed("its start or duration is out of range");
    }
    profile_.start = WallTime(std::chrono::nanoseconds(start));
    profile_.duration = std::chrono::nanoseconds(duration);
    profile_.period = numbers.as_signed(ProfileField::period);
    profile_.default_column = text(numbers[ProfileField::default_sample_type]);
  }

  void read_mapping(data_view bytes) {
    const Numbers<MappingField> numbers(bytes);
    const Mapping mapping{.file = string(numbers[MappingField::filename]),
                          .build_id = string(numbers[MappingField::build_id]),
                          .start = numbers[MappingField::memory_start],
                          .limit = numbers[MappingField::memory_limit],
                          .file_offset = numbers[MappingField::file_offset]};
    mappings_.define(numbers[MappingField::id], builder_.mapping(mapping));
  }

  void read_function(data_view bytes) {
    const Numbers<FunctionField> numbers(bytes);
    const Function function{.name = string(numbers[FunctionField::name]),
                            .system_name = string(numbers[FunctionField::system_name]),
                            .file = string(numbers[FunctionField::filename]),
                            .start_line = numbers.as_signed(FunctionField::start_line)};
    functions_.define(numbers[FunctionField::id], builder_.function(function));
  }

  void read_location(data_view bytes) {
    const Numbers<LocationField> numbers(bytes);
    const uint64_t mapping = numbers[LocationField::mapping_id];
    Location location{.mapping = mapping == 0 ? builder_.mapping({}) : mappings_[mapping],
                      .address = numbers[LocationField::address]};
    each_message(bytes, LocationField::line, [&](data_view nested) {
      const Numbers<LineField> line(nested);
      if (line[LineField::function_id] == 0) return;
      location.lines.push_back({functions_[line[LineField::function_id]], line.as_signed(LineField::line)});
      check_limit(location.lines.size(), pprof_limits::lines_per_location, "inlined calls at one address");
    });
    locations_.define(numbers[LocationField::id], builder_.location(location));
  }

  void read_label(data_view bytes, Sample& sample) {
    const Numbers<LabelField> numbers(bytes);
    Label label{.key = string(numbers[LabelField::key]), .text = string(numbers[LabelField::str])};
    if (label.text == 0) {
      label.number = numbers.as_signed(LabelField::num);
      label.unit = string(numbers[LabelField::num_unit]);
      if (label.number == 0 && label.unit == 0) return;  // An empty text, which pprof drops too.
      if (label.unit == label.key) label.unit = 0;
    }
    const bool is_plain_number = label.number > 0 && label.unit == 0;
    if (is_plain_number && profile_.strings[label.key] == time_label) {
      sample.time = label.number;
    } else if (is_plain_number && profile_.strings[label.key] == until_label) {
      sample.until = label.number;
    } else {
      labels_.push_back(label);
      check_limit(labels_.size(), pprof_limits::labels_per_sample, "labels on a sample");
    }
  }

  void read_sample(data_view bytes) {
    read_repeated(bytes, SampleField::value, values_, pprof_limits::columns, "columns");
    if (values_.size() != profile_.columns.size()) {
      throw Malformed(
          fmt::format("a sample has {} values for {} columns", values_.size(), profile_.columns.size()));
    }
    read_repeated(bytes, SampleField::location_id, location_ids_, pprof_limits::locations_per_stack,
                  "frames in a stack");
    stack_.clear();
    for (const uint64_t id : location_ids_) stack_.push_back(locations_[id]);

    Sample sample{.stack = builder_.stack(stack_)};
    labels_.clear();
    each_message(bytes, SampleField::label, [&](data_view nested) { read_label(nested, sample); });
    sample.labels = builder_.label_set(labels_);
    builder_.add(sample, values_);
  }

  data_view bytes_;
  ProfileBuilder builder_{std::vector<Column>()};
  Profile& profile_ = builder_.profile();
  std::vector<StringId> strings_;
  Ids mappings_{"mapping"};
  Ids functions_{"function"};
  Ids locations_{"location"};

  // The sample being read.
  std::vector<uint64_t> location_ids_;
  std::vector<LocationId> stack_;
  std::vector<int64_t> values_;
  std::vector<Label> labels_;
};

Failure invalid(std::string_view reason) {
  return fail(fmt::format("not a valid pprof profile: {}", reason),
              "give a whole file written by wick or by another pprof tool");
}

}  // namespace

Result<Profile> decode_pprof(std::string_view bytes) {
  std::string unpacked;
  if (is_gzip(bytes)) {
    unpacked = WICK_TRY(gunzip(bytes, pprof_limits::bytes));
    bytes = unpacked;
  }
  if (bytes.empty()) return invalid("it is empty");
  try {
    check_limit(bytes.size(), pprof_limits::bytes, "bytes");
    return Reader(bytes).read();
  } catch (const Malformed& error) {
    return invalid(error.what());
  } catch (const protozero::exception&) {
    return invalid("it is truncated, or in another format");
  }
}

}  // namespace wick
