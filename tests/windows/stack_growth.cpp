#include "tests/windows/stack_growth.h"

#include <bit>

#include "profile/schema.h"

namespace wick {
namespace {

constexpr size_t kMaxSpliceDepth = 100;
constexpr size_t kSplicePercent = 15;
constexpr int kAttempts = 8;

double chance(std::mt19937_64& random) { return 1 - std::uniform_real_distribution()(random); }

void replace_stack(Profile& profile, size_t row, Stack stack) {
  profile.samples[row].stack = profile.stacks.size();
  profile.stacks.push_back(std::move(stack));
}

}  // namespace

StackGrowth::StackGrowth(const Recording& recording, Rows rows, const Names& names)
    : rows_(rows), names_(&names) {
  for (const Profile& window : recording.windows()) {
    for (size_t row = 0; row < window.samples.size(); ++row) {
      const uint64_t group = group_of(window, row);
      if (group == 0) continue;
      const Stack& stack = window.stacks[window.samples[row].stack];
      const auto [entry, is_new] = by_hash_.try_emplace(mix(group, names.stack_hash(stack)), real_.size());
      if (is_new) real_.push_back({stack, group});
      ++real_[entry->second].rows;
    }
  }
  for (uint32_t id = 0; id < real_.size(); ++id) {
    for (uint32_t depth = 0; depth < real_[id].stack.size(); ++depth)
      frames_[mix(real_[id].group, names.function_hash(real_[id].stack[depth]))].push_back({id, depth});
  }
  // The slope of log(stacks) over log(samples) at the recording's end is the share of stacks seen once.
  const auto seen_once = static_cast<double>(std::ranges::count(real_, 1, &RealStack::rows));
  exponent_ = std::clamp(seen_once / static_cast<double>(std::max<size_t>(real_.size(), 1)), 0.05, 0.95);
  // With this, m plays of the recording give each real stack m^exponent variants.
  scale_ = std::pow(std::pow(std::tgamma(1 - exponent_), -1 / exponent_) / (1 - exponent_),
                    exponent_ / (1 - exponent_));
}

uint64_t StackGrowth::group_of(const Profile& profile, size_t row) const {
  const Sample& sample = profile.samples[row];
  if ((profile.values_of(row)[0] > 0) != (rows_ == Rows::kCpu) || profile.stacks[sample.stack].size() < 2)
    return 0;
  uint64_t group = 1;
  for (const Label& label : profile.label_sets[sample.labels]) {
    const std::string_view key = names_->tables().strings[label.key];
    if (key == kLabels.stall) return 0;
    if (key == kLabels.comm || key == kLabels.wait) group += mix(label.key, label.text);
  }
  return group;
}

Stack StackGrowth::variant(uint32_t real, std::mt19937_64& random) const {
  const double number = std::floor(scale_ * std::pow(chance(random), -exponent_ / (1 - exponent_)));
  uint64_t state = mix(real, std::bit_cast<uint64_t>(number));
  const auto below = [&state](size_t limit) { return (state = mix(state, 1)) % limit; };
  const uint64_t group = real_[real].group;
  // Rarer variants are spliced at more frames, or there would be too few to choose from.
  auto percent = static_cast<size_t>(kSplicePercent * (1 + std::log10(number + 1)));
  Stack stack;
  for (int attempt = 0; attempt < kAttempts; ++attempt, percent += kSplicePercent) {
    stack.clear();
    Frame frame{real, static_cast<uint32_t>(real_[real].stack.size())};
    while (frame.depth-- > 0) {
      if (!stack.empty() && stack.size() < kMaxSpliceDepth && below(100) < percent) {
        const uint64_t function = names_->function_hash(real_[frame.stack].stack[frame.depth]);
        const std::vector<Frame>& frames = frames_.at(mix(group, function));
        frame = frames[below(frames.size())];
      }
      stack.push_back(real_[frame.stack].stack[frame.depth]);
    }
    std::ranges::reverse(stack);
    if (!by_hash_.contains(mix(group, names_->stack_hash(stack)))) break;
  }
  return stack;
}

void StackGrowth::vary(Profile& profile, size_t first_row, std::mt19937_64& random, Origins* origins) const {
  for (size_t row = first_row; row < profile.samples.size(); ++row) {
    const uint64_t group = group_of(profile, row);
    if (group == 0) continue;
    const uint32_t real =
        by_hash_.at(mix(group, names_->stack_hash(profile.stacks[profile.samples[row].stack])));
    if (chance(random) * static_cast<double>(real_[real].rows) > exponent_) continue;
    replace_stack(profile, row, variant(real, random));
    if (origins == nullptr) continue;
    const uint64_t hash = mix(group, names_->stack_hash(profile.stacks.back()));
    if (!by_hash_.contains(hash)) origins->try_emplace(hash, real);
  }
}

void StackGrowth::vary_again(Profile& profile, const Origins& origins, std::mt19937_64& random) const {
  for (size_t row = 0; row < profile.samples.size(); ++row) {
    const uint64_t group = group_of(profile, row);
    if (group == 0) continue;
    const auto origin =
        origins.find(mix(group, names_->stack_hash(profile.stacks[profile.samples[row].stack])));
    if (origin != origins.end()) replace_stack(profile, row, variant(origin->second, random));
  }
}

}  // namespace wick
