#include "profile/store/stream_patch.h"

#include <algorithm>
#include <optional>
#include <protozero/pbf_builder.hpp>

#include "profile/pprof/gzip.h"
#include "profile/pprof/wire.h"

namespace wick {
namespace {

using protozero::pbf_builder;

constexpr const char* kStandIn = "[damaged]";
constexpr size_t kMostRows = size_t{1} << 22;

class Ids {
 public:
  void use(uint64_t id) {
    check_limit(id, kMostRows, "rows in a table");
    is_defined_.resize(std::max<size_t>(is_defined_.size(), id + 1));
  }
  void define(uint64_t id) {
    use(id);
    is_defined_[id] = true;
  }
  [[nodiscard]] uint64_t add() {
    define(std::max<size_t>(is_defined_.size(), 1));
    return is_defined_.size() - 1;
  }
  [[nodiscard]] std::vector<uint64_t> missing() const {
    std::vector<uint64_t> ids;
    for (size_t id = 1; id < is_defined_.size(); ++id) {
      if (!is_defined_[id]) ids.push_back(id);
    }
    return ids;
  }

 private:
  std::vector<bool> is_defined_;
};

class Patcher {
 public:
  // Strings are known by their position alone. A member uses each string that it brings, so its last is the
  // highest that it uses, and that tells how many were lost before it.
  Result<> add(std::string_view stretch) {
    const std::chrono::nanoseconds before = duration_;
    first_duration_.reset();
    WICK_CHECK(each_packed_field(stretch, [this](const OuterField& field) {
      read(field);
      return Result<>();
    }));
    std::string lost;
    for (; strings_ <= highest_string_; ++strings_)
      pbf_builder<ProfileField>(lost).add_string(ProfileField::kStringTable, kStandIn);
    if (!patched_.bytes.empty()) {
      patched_.bytes += gzip(lost);
      patched_.durations_at_gaps.emplace_back(before, first_duration_.value_or(before));
    }
    patched_.bytes += stretch;
    return {};
  }

  PatchedStream finish() && {
    std::string bytes;
    pbf_builder<ProfileField> out(bytes);
    out.add_string(ProfileField::kStringTable, kStandIn);
    for (const uint64_t id : mappings_.missing()) {
      pbf_builder<MappingField> mapping(out, ProfileField::kMapping);
      mapping.add_uint64(MappingField::kId, id);
      mapping.add_uint64(MappingField::kFilename, strings_);
    }
    std::vector<uint64_t> functions = functions_.missing();
    functions.push_back(functions_.add());
    for (const uint64_t id : functions) {
      pbf_builder<FunctionField> function(out, ProfileField::kFunction);
      function.add_uint64(FunctionField::kId, id);
      function.add_uint64(FunctionField::kName, strings_);
    }
    for (const uint64_t id : locations_.missing()) {
      pbf_builder<LocationField> location(out, ProfileField::kLocation);
      location.add_uint64(LocationField::kId, id);
      pbf_builder<LineField>(location, LocationField::kLine)
          .add_uint64(LineField::kFunctionId, functions.back());
    }
    patched_.bytes += gzip(bytes);
    return std::move(patched_);
  }

 private:
  void use_strings(std::initializer_list<uint64_t> indexes) {
    highest_string_ = std::max(highest_string_, std::max(indexes));
    check_limit(highest_string_, kMostRows, "strings");
  }

  void read_sample(std::string_view sample) {
    each_number(sample, SampleField::kLocationId, [this](uint64_t id) { locations_.use(id); });
    each_message(sample, SampleField::kLabel, [this](std::string_view bytes) {
      const Numbers<LabelField::kNumUnit> label(bytes);
      use_strings({label[LabelField::kKey], label[LabelField::kStr], label[LabelField::kNumUnit]});
    });
  }

  void read_location(std::string_view bytes) {
    const Numbers<LocationField::kMappingId> location(bytes);
    locations_.define(location[LocationField::kId]);
    mappings_.use(location[LocationField::kMappingId]);
    each_message(bytes, LocationField::kLine, [this](std::string_view line) {
      functions_.use(Numbers<LineField::kFunctionId>(line)[LineField::kFunctionId]);
    });
  }

  void read(const OuterField& field) {
    if (field.is_message(ProfileField::kStringTable)) {
      ++strings_;
    } else if (field.is_message(ProfileField::kSample)) {
      read_sample(field.payload);
    } else if (field.is_message(ProfileField::kLocation)) {
      read_location(field.payload);
    } else if (field.is_message(ProfileField::kMapping)) {
      const Numbers<MappingField::kBuildId> mapping(field.payload);
      mappings_.define(mapping[MappingField::kId]);
      use_strings({mapping[MappingField::kFilename], mapping[MappingField::kBuildId]});
    } else if (field.is_message(ProfileField::kFunction)) {
      const Numbers<FunctionField::kFilename> function(field.payload);
      functions_.define(function[FunctionField::kId]);
      use_strings({function[FunctionField::kName], function[FunctionField::kSystemName],
                   function[FunctionField::kFilename]});
    } else if (field.name == ProfileField::kComment) {
      use_strings({field.number});
    } else if (field.name == ProfileField::kDurationNanos && static_cast<int64_t>(field.number) > 0) {
      duration_ = std::chrono::nanoseconds(field.number);
      if (!first_duration_) first_duration_ = duration_;
    }
  }

  PatchedStream patched_;
  Ids mappings_;
  Ids functions_;
  Ids locations_;
  uint64_t strings_ = 0;
  uint64_t highest_string_ = 0;
  std::chrono::nanoseconds duration_{};
  std::optional<std::chrono::nanoseconds> first_duration_;  // Of the stretch that is being read.
};

}  // namespace

Result<PatchedStream> patch_stream(std::span<const std::string> stretches) {
  return catching([&]() -> Result<PatchedStream> {
    Patcher patcher;
    for (const std::string& stretch : stretches) {
      if (!stretch.empty()) WICK_CHECK(patcher.add(stretch));
    }
    return std::move(patcher).finish();
  });
}

}  // namespace wick
