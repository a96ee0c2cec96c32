#include "analysis/symbolize/pprof_edit.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <climits>
#include <protozero/pbf_builder.hpp>

#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"
#include "profile/pprof/wire.h"

namespace wick {
namespace {

using protozero::pbf_builder;

NameDetail name_detail_from(bool has_name, bool has_line) {
  if (has_line) return NameDetail::kLine;
  return has_name ? NameDetail::kFunction : NameDetail::kNothing;
}

bool is_named(const SourceFrame& frame) {
  return !frame.is_made_up() && !(frame.function.empty() && frame.system_name.empty());
}

class Editor {
 public:
  explicit Editor(std::string_view fields) : fields_(fields) {
    each_message(fields, ProfileField::kStringTable, [this](std::string_view text) {
      string_ids_.try_emplace(text, strings_.size());
      strings_.push_back(text);
    });
    each_message(fields, ProfileField::kMapping, [this](std::string_view bytes) { read_mapping(bytes); });
    each_message(fields, ProfileField::kFunction, [this](std::string_view bytes) { read_function(bytes); });
  }

  std::optional<std::string> run(const EditLocation& edit) {
    each_message(fields_, ProfileField::kLocation,
                 [&](std::string_view bytes) { edit_location(bytes, edit); });
    if (new_locations_.empty()) return std::nullopt;

    std::string edited;
    edited.reserve(fields_.size() + added_.size());
    for (std::string_view rest = fields_; !rest.empty();) {
      const auto field = take_field<ProfileField>(rest);
      if (field.is_message(ProfileField::kMapping)) {
        pbf_builder<ProfileField>(edited).add_message(field.name, with_flags(field.payload));
      } else if (field.is_nested && new_locations_.contains(field.payload.data())) {
        pbf_builder<ProfileField>(edited).add_message(field.name, new_locations_[field.payload.data()]);
      } else {
        edited += field.whole;
      }
    }
    edited += added_;
    return edited;
  }

 private:
  // The indexes of a function's name, system name and file, and its start line.
  using FunctionRow = std::array<uint64_t, 4>;

  struct MappingRow {
    FileLocation location;  // Without an address or frames.
    NameDetail gained = NameDetail::kNothing;
  };

  // Cut short, since any number of rows can share one huge string.
  [[nodiscard]] std::string_view text(uint64_t index) const {
    if (index >= strings_.size()) throw Malformed("a string is not defined");
    return strings_[index].substr(0, PATH_MAX);
  }

  void read_mapping(std::string_view bytes) {
    using enum MappingField;
    const Numbers<kBuildId> row(bytes);
    mappings_[row[kId]].location = {text(row[kFilename]),
                                    text(row[kBuildId]),
                                    {{row[kMemoryStart], row[kMemoryLimit], row[kFileOffset]}}};
  }

  void read_function(std::string_view bytes) {
    using enum FunctionField;
    const Numbers<kStartLine> numbers(bytes);
    const FunctionRow row = {numbers[kName], numbers[kSystemName], numbers[kFilename], numbers[kStartLine]};
    has_name_[numbers[kId]] =
        is_named({std::string(text(row[0])), std::string(text(row[1])), std::string(text(row[2]))});
    function_ids_.try_emplace(row, numbers[kId]);
  }

  uint64_t string_id(std::string_view value) {
    const auto [known, is_new] = string_ids_.try_emplace(value, strings_.size());
    if (is_new) {
      strings_.push_back(value);
      pbf_builder<ProfileField>(added_).add_string(ProfileField::kStringTable, value.data(), value.size());
    }
    return known->second;
  }

  uint64_t function_id(const SourceFrame& frame) {
    const FunctionRow row = {string_id(frame.function), string_id(frame.system_name), string_id(frame.file),
                             frame.start_line};
    const auto [known, is_new] = function_ids_.try_emplace(row);
    if (!is_new) return known->second;
    while (has_name_.contains(next_function_)) ++next_function_;
    has_name_[next_function_] = true;
    pbf_builder<ProfileField> profile(added_);
    pbf_builder<FunctionField> message(profile, ProfileField::kFunction);
    message.add_uint64(FunctionField::kId, next_function_);
    message.add_uint64(FunctionField::kName, row[0]);
    message.add_uint64(FunctionField::kSystemName, row[1]);
    message.add_uint64(FunctionField::kFilename, row[2]);
    message.add_uint64(FunctionField::kStartLine, row[3]);
    return known->second = next_function_;
  }

  void edit_location(std::string_view bytes, const EditLocation& edit) {
    const Numbers<LocationField::kAddress> numbers(bytes);
    MappingRow& mapping = mappings_[numbers[LocationField::kMappingId]];
    FileLocation location = mapping.location;
    location.place.address = numbers[LocationField::kAddress];
    each_message(bytes, LocationField::kLine, [&](std::string_view nested) {
      const Numbers<LineField::kLine> line(nested);
      const bool has_name = has_name_[line[LineField::kFunctionId]];
      location.known = std::max(location.known, name_detail_from(has_name, line[LineField::kLine] != 0));
      ++location.frames;
    });
    const std::span<const SourceFrame> better = edit(location);
    if (better.empty()) return;

    mapping.gained = std::max(mapping.gained, name_detail_of(better));
    std::string& edited = new_locations_[bytes.data()];
    while (!bytes.empty()) {
      if (const auto field = take_field<LocationField>(bytes); field.name != LocationField::kLine)
        edited += field.whole;
    }
    pbf_builder<LocationField> message(edited);
    for (const SourceFrame& frame : better) {
      pbf_builder<LineField> line(message, LocationField::kLine);
      line.add_uint64(LineField::kFunctionId, function_id(frame));
      line.add_int64(LineField::kLine, frame.line);
    }
  }

  // In protobuf the last value of a field counts.
  [[nodiscard]] std::string with_flags(std::string_view bytes) const {
    using enum MappingField;
    const Numbers<kHasInlineFrames> row(bytes);
    const NameDetail gained = mappings_.at(row[kId]).gained;
    std::string edited(bytes);
    pbf_builder<MappingField> message(edited);
    for (const MappingField flag : {kHasFunctions, kHasFilenames, kHasLineNumbers, kHasInlineFrames}) {
      if (row[flag] == 0 && gained >= (flag == kHasFunctions ? NameDetail::kFunction : NameDetail::kLine))
        message.add_bool(flag, true);
    }
    return edited;
  }

  const std::string_view fields_;
  std::vector<std::string_view> strings_;
  absl::flat_hash_map<std::string_view, uint64_t> string_ids_;
  absl::flat_hash_map<uint64_t, MappingRow> mappings_;
  absl::flat_hash_map<uint64_t, bool> has_name_;  // Of each function.
  absl::flat_hash_map<FunctionRow, uint64_t> function_ids_;
  uint64_t next_function_ = 1;
  absl::flat_hash_map<const void*, std::string> new_locations_;  // By where the old one lies in fields_.
  std::string added_;                                            // Strings and functions.
};

// As RFC 1952 lays it out, of a file that has been unpacked without error.
size_t gzip_header_size(std::string_view file) {
  constexpr uint8_t kHasChecksum = 2;
  constexpr uint8_t kHasExtra = 4;
  constexpr uint8_t kHasName = 8;
  constexpr uint8_t kHasComment = 16;
  const auto byte = [file](size_t at) -> size_t { return static_cast<uint8_t>(file[at]); };
  const size_t flags = byte(3);
  size_t size = 10;
  if ((flags & kHasExtra) != 0) size += 2 + byte(size) + byte(size + 1) * 256;
  for (const uint8_t has_text : {kHasName, kHasComment}) {
    if ((flags & has_text) != 0) size = file.find('\0', size) + 1;
  }
  return size + ((flags & kHasChecksum) != 0 ? 2 : 0);
}

}  // namespace

NameDetail name_detail_of(std::span<const SourceFrame> frames) {
  return name_detail_from(
      std::ranges::any_of(frames, is_named),
      std::ranges::any_of(frames, [](const SourceFrame& frame) { return frame.line != 0; }));
}

Result<std::optional<std::string>> edit_pprof(std::string_view file, const EditLocation& edit) {
  return catching([&]() -> Result<std::optional<std::string>> {
    if (!is_gzip(file)) return Editor(file).run(edit);
    const std::string fields = WICK_TRY(gunzip(file, pprof_limits::kBytes));
    const std::optional<std::string> edited = Editor(fields).run(edit);
    if (!edited) return std::nullopt;
    std::string packed = gzip(*edited);
    packed.replace(0, gzip_header_size(packed), file.substr(0, gzip_header_size(file)));
    return packed;
  });
}

}  // namespace wick
