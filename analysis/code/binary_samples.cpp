#include "analysis/code/binary_samples.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "profile/names.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {
namespace {

void increase(int64_t& sum, int64_t amount) { sum = saturating_add(sum, amount); }

}  // namespace

std::optional<uint64_t> BinarySampler::own_offset(const Profile& profile, LocationId id) const {
  const Location& location = profile.locations[id];
  if (profile.strings[profile.mappings[location.mapping].build_id] != build_id_) return std::nullopt;
  return offset_of(profile, location);
}

void BinarySampler::add_calls(const Profile& profile, StackId stack, int64_t weight) {
  const std::vector<LocationId>& frames = profile.stacks[stack];
  // A recursive call counts once.
  std::set<std::pair<uint64_t, std::optional<uint64_t>>> calls;
  for (size_t depth = 1; depth < frames.size(); ++depth) {
    const std::optional<uint64_t> site = own_offset(profile, frames[depth]);
    // The kernel is entered by an interrupt or a fault, and not by a call.
    if (site && !is_in_kernel(profile, profile.locations[frames[depth - 1]]))
      calls.emplace(*site, own_offset(profile, frames[depth - 1]));
  }
  for (const auto& [site, callee] : calls) increase(found_.calls[site][callee], weight);
}

Result<> BinarySampler::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  const std::optional<size_t> counts = find_column(profile, kColumns.samples);
  const std::string replaced = name_ + " (deleted)";
  std::vector<int64_t> by_stack(profile.stacks.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    const StackId stack = profile.samples[i].stack;
    if (weights[i] <= 0 || profile.stacks[stack].empty()) continue;
    increase(by_stack[stack], weights[i]);
    const LocationId leaf = profile.stacks[stack].front();
    const int64_t samples = counts ? std::max<int64_t>(profile.values_of(i)[*counts], 1) : 1;
    if (const std::optional<uint64_t> offset = own_offset(profile, leaf)) {
      increase(found_.self[*offset], weights[i]);
      increase(found_.total, weights[i]);
      increase(found_.samples, samples);
      continue;
    }
    const Mapping& mapping = profile.mappings[profile.locations[leaf].mapping];
    const std::string_view name = module_name(profile.strings[mapping.file]);
    if (name == name_ || name == replaced)
      increase(found_.other_builds[profile.strings[mapping.build_id]], samples);
  }
  for (StackId stack = 0; stack < by_stack.size(); ++stack) {
    if (by_stack[stack] != 0) add_calls(profile, stack, by_stack[stack]);
  }
  return {};
}

Result<BinarySamples> BinarySampler::finish() && {
  WICK_CHECK(metric_.check_found());
  const Subject subject = column_spec(metric_.name()).subject;
  if (subject != Subject::kRunning && subject != Subject::kEvents) {
    return fail(fmt::format("the metric {} does not say how often code ran", quote(metric_.name())),
                "give --metric cpu");
  }
  return std::move(found_);
}

}  // namespace wick
