#include "profile/store/journal_recovery.h"

#include <algorithm>
#include <optional>
#include <protozero/pbf_builder.hpp>

#include "profile/pprof/gzip.h"
#include "profile/pprof/open_waits.h"
#include "profile/pprof/pprof.h"
#include "profile/pprof/wire.h"
#include "profile/processes.h"
#include "profile/store/bit_check.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// Past this many damaged places, the rest is given up.
constexpr size_t kMostFaults = 256;
// The start of a member can also occur inside one, by chance.
constexpr int kMostEndsTried = 3;

size_t next_member(std::string_view bytes, size_t after) {
  return std::min(bytes.find(kMemberStart, after + 1), bytes.size());
}

std::optional<std::string> correct_first_member(std::string_view bytes) {
  size_t end = 0;
  for (int tried = 0; tried < kMostEndsTried && end < bytes.size(); ++tried) {
    end = next_member(bytes, end);
    std::optional<std::string> member = correct_bit(bytes.substr(0, end));
    if (member && whole_members(*member, pprof_limits::kBytes) == *member) return member;
  }
  return std::nullopt;
}

// As a crash leaves the last member. After a power cut, zeros can follow.
bool is_cut_short(std::string_view bytes) {
  bytes = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
  const Result<> unpacked = gunzip_in_pieces(bytes, pprof_limits::kBytes);
  return !unpacked && unpacked.error().code == ENODATA;
}

// The stretches of whole members between those that are lost. The last is empty if the end is lost.
Result<std::vector<std::string>> find_stretches(std::string_view bytes, size_t& corrected_bits) {
  std::vector<std::string> stretches(1);
  for (size_t faults = 0;; ++faults) {
    const std::string_view whole = WICK_TRY(whole_members(bytes, pprof_limits::kBytes));
    stretches.back() += whole;
    bytes.remove_prefix(whole.size());
    if (bytes.empty()) return stretches;
    if (const std::optional<std::string> member = correct_first_member(bytes);
        member && faults < kMostFaults) {
      stretches.back() += *member;
      bytes.remove_prefix(member->size());
      ++corrected_bits;
      continue;
    }
    const size_t next = faults < kMostFaults ? next_member(bytes, 0) : bytes.size();
    if (next == bytes.size() && is_cut_short(bytes)) return stretches;
    if (stretches.front().empty()) return fail("its start is damaged");
    if (!stretches.back().empty()) stretches.emplace_back();
    bytes.remove_prefix(next);
  }
}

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

// Makes one valid profile of a PprofStream that lacks some of its members. Later members use strings,
// mappings, functions and locations that the lost ones defined, so those get stand-ins.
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
    if (!patched_.empty()) {
      patched_ += gzip(lost);
      gaps_.emplace_back(before, first_duration_.value_or(before));
    }
    patched_ += stretch;
    return {};
  }

  Result<Profile> finish() && {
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
    patched_ += gzip(bytes);
    Profile profile = WICK_TRY(decode_pprof(patched_));
    // The update after a gap has about a second's samples.
    for (const auto& [before, after] : gaps_) {
      if (after - 1s > before && after <= profile.duration)
        profile.metadata.episodes.push_back({EpisodeKind::kGap, profile.start + before, after - 1s - before});
    }
    return profile;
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

  std::string patched_;
  // The profile's duration in the members before and after each gap.
  std::vector<std::pair<std::chrono::nanoseconds, std::chrono::nanoseconds>> gaps_;
  Ids mappings_;
  Ids functions_;
  Ids locations_;
  uint64_t strings_ = 0;
  uint64_t highest_string_ = 0;
  std::chrono::nanoseconds duration_{};
  std::optional<std::chrono::nanoseconds> first_duration_;  // Of the stretch that is being read.
};

Result<Profile> decode_around_gaps(const std::vector<std::string>& stretches) {
  return catching([&]() -> Result<Profile> {
    Patcher patcher;
    for (const std::string& stretch : stretches) {
      if (!stretch.empty()) WICK_CHECK(patcher.add(stretch));
    }
    return std::move(patcher).finish();
  });
}

}  // namespace

Result<RecoveredJournal> recover_journal(std::string_view bytes) {
  RecoveredJournal recovered;
  const std::vector<std::string> stretches = WICK_TRY(find_stretches(bytes, recovered.corrected_bits));
  recovered.lost_stretches = stretches.size() - 1;
  const auto decode_first = [&] { return decode_pprof(stretches.front()); };
  recovered.profile =
      WICK_TRY(recovered.lost_stretches == 0
                   ? decode_first()
                   : decode_around_gaps(stretches).or_else([&](const Error&) { return decode_first(); }));
  recovered.profile = resolve_markers(std::move(recovered.profile), recovered.lost_stretches == 0);
  extend_gauges(recovered.profile);
  if (recovered.lost_stretches > 0) recovered.profile.metadata.lost["journal"] += recovered.lost_stretches;
  return recovered;
}

}  // namespace wick
