// The field numbers of pprof's profile.proto that Wick reads and writes.
#pragma once

#include <cstdint>
#include <string_view>

namespace wick {

enum class ProfileField : uint32_t {
  sample_type = 1,
  sample = 2,
  mapping = 3,
  location = 4,
  function = 5,
  string_table = 6,
  time_nanos = 9,
  duration_nanos = 10,
  period_type = 11,
  period = 12,
  comment = 13,
  default_sample_type = 14,
};
enum class ValueTypeField : uint32_t { type = 1, unit = 2 };
enum class SampleField : uint32_t { location_id = 1, value = 2, label = 3 };
enum class LabelField : uint32_t { key = 1, str = 2, num = 3, num_unit = 4 };
enum class MappingField : uint32_t {
  id = 1,
  memory_start = 2,
  memory_limit = 3,
  file_offset = 4,
  filename = 5,
  build_id = 6,
  has_functions = 7,
  has_filenames = 8,
  has_line_numbers = 9,
  has_inline_frames = 10,
};
enum class LocationField : uint32_t { id = 1, mapping_id = 2, address = 3, line = 4 };
enum class LineField : uint32_t { function_id = 1, line = 2 };
enum class FunctionField : uint32_t { id = 1, name = 2, system_name = 3, filename = 4, start_line = 5 };

// The labels that a Sample holds as fields.
inline constexpr std::string_view time_label = "time";
inline constexpr std::string_view until_label = "until";

}  // namespace wick
