// Fields may come in any order, so the reader makes one pass for each table, referenced tables first.
// Like protozero, it throws on bad input; decode_pprof turns that into a Result.
#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <protozero/pbf_message.hpp>
#include <stdexcept>

#include "profile/comments.h"
#include "profile/gzip.h"
#include "profile/packed_fields.h"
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

struct PackedTooWell : std::runtime_error {
  explicit PackedTooWell(size_t limit)
      : std::runtime_error(
            fmt::format("it unpacks to more than the limit of {} bytes for a file of its size", limit)) {}
};

void check_limit(size_t count, size_t limit, std::string_view what) {
  if (count > limit) throw Malformed(fmt::format("it has more than the limit of {} {}", limit, what));
}

size_t table_limit(size_t file_size) {
  return std::max(pprof_limits::table_bytes_floor, file_size * pprof_limits::table_bytes_per_byte);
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
  [[nodiscard]] size_t memory_bytes() const { return rows_.capacity() * sizeof(*rows_.begin()); }

 private:
  std::string_view table_;
  absl::flat_hash_map<uint64_t, uint32_t> rows_;
};

class Reader {
 public:
  Reader(std::string_view bytes, size_t file_size)
      : bytes_(bytes.data(), bytes.size()),
        memory_limit_(std::max(pprof_limits::memory_floor, file_size * pprof_limits::memory_per_byte)),
        values_limit_(table_limit(file_size)) {}

  Result<> read_tables() {
    read_strings();
    profile_.metadata = WICK_TRY(from_comments(read_comments()));
    read_header();
    each_row(bytes_, ProfileField::mapping, [this](data_view bytes) { read_mapping(bytes); });
    each_row(bytes_, ProfileField::function, [this](data_view bytes) { read_function(bytes); });
    each_row(bytes_, ProfileField::location, [this](data_view bytes) { read_location(bytes); });
    return {};
  }

  void read_samples(std::string_view fields) {
    each_row({fields.data(), fields.size()}, ProfileField::sample,
             [this](data_view bytes) { read_sample(bytes); });
  }

  Profile finish() && { return std::move(profile_); }

 private:
  static constexpr size_t comment_limit = 1 << 20;

  template <typename Read>
  void each_row(data_view fields, ProfileField table, const Read& read) {
    each_message(fields, table, [&](data_view bytes) {
      read(bytes);
      const size_t memory = builder_.memory_bytes() + strings_.capacity() * sizeof(StringId) +
                            mappings_.memory_bytes() + functions_.memory_bytes() + locations_.memory_bytes();
      if (memory > memory_limit_) throw PackedTooWell(memory_limit_);
    });
  }

  [[nodiscard]] StringId string(uint64_t index) const {
    if (index >= strings_.size()) throw Malformed(fmt::format("string {} is used but not defined", index));
    return strings_[index];
  }
  [[nodiscard]] const std::string& text(uint64_t index) const { return profile_.strings[string(index)]; }

  void read_strings() {
    each_row(bytes_, ProfileField::string_table,
             [this](data_view bytes) { strings_.push_back(builder_.string({bytes.data(), bytes.size()})); });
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
    most_lines_ = std::max(most_lines_, location.lines.size());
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

  // Queries expand each frame into its inlined calls.
  void check_lines_in_stack() const {
    if (stack_.size() * most_lines_ <= pprof_limits::lines_per_stack) return;
    size_t lines = 0;
    for (const LocationId id : stack_) lines += profile_.locations[id].lines.size();
    check_limit(lines, pprof_limits::lines_per_stack, "calls in a stack");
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
    check_lines_in_stack();

    Sample sample{.stack = builder_.stack(stack_)};
    labels_.clear();
    each_message(bytes, SampleField::label, [&](data_view nested) { read_label(nested, sample); });
    sample.labels = builder_.label_set(labels_);
    builder_.add(sample, values_);
    if (profile_.values.size() * sizeof(int64_t) > values_limit_) throw PackedTooWell(values_limit_);
  }

  data_view bytes_;
  size_t memory_limit_;
  size_t values_limit_;
  size_t most_lines_ = 0;  // Of any location.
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

template <typename Read>
Result<Profile> catching(const Read& read) try {
  return read();
} catch (const PackedTooWell& error) {
  return Failure(
      Error{error.what(), "if you trust the file, unpack it with gunzip and give the result", EFBIG});
} catch (const Malformed& error) {
  return invalid(error.what());
} catch (const protozero::exception&) {
  return invalid("it is truncated, or in another format");
}

Result<Profile> decode_unpacked(std::string_view bytes, size_t file_size) {
  if (bytes.empty()) return invalid("it is empty");
  return catching([&]() -> Result<Profile> {
    check_limit(bytes.size(), pprof_limits::bytes, "bytes");
    Reader reader(bytes, file_size);
    WICK_CHECK(reader.read_tables());
    reader.read_samples(bytes);
    return std::move(reader).finish();
  });
}

}  // namespace

Result<Profile> decode_pprof_in_pieces(std::string_view bytes) {
  // This keeps nothing, so a file that is damaged or too large is refused before it takes any memory.
  WICK_CHECK(gunzip_in_pieces(bytes, pprof_limits::bytes, [](std::string_view) {}));
  const size_t limit = table_limit(bytes.size());
  return catching([&]() -> Result<Profile> {
    std::string tables;
    WICK_CHECK(each_packed_field(bytes, limit, [&](uint32_t number, std::string_view field) {
      if (number == static_cast<uint32_t>(ProfileField::sample)) return;
      if (tables.size() + field.size() > limit) throw PackedTooWell(limit);
      tables += field;
    }));
    Reader reader(tables, bytes.size());
    WICK_CHECK(reader.read_tables());
    WICK_CHECK(each_packed_field(bytes, limit,
                                 [&](uint32_t, std::string_view field) { reader.read_samples(field); }));
    return std::move(reader).finish();
  });
}

Result<Profile> decode_pprof(std::string_view bytes) {
  if (!is_gzip(bytes)) return decode_unpacked(bytes, bytes.size());
  const Result<std::string> unpacked = gunzip(bytes, pprof_limits::table_bytes_floor);
  if (unpacked) return decode_unpacked(*unpacked, bytes.size());
  if (unpacked.error().code == EFBIG) return decode_pprof_in_pieces(bytes);
  return Failure(unpacked.error());
}

}  // namespace wick
