// What could make the hot parts of a function faster, and why.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/code/estimates.h"

namespace wick {

enum class AdviceKind : uint8_t { kDependencyChain, kDivision, kScalar, kPort, kLocked };

// As in JSON.
std::string_view name_of(AdviceKind kind);

struct Advice {
  AdviceKind kind{};
  uint32_t instruction = 0;  // The one most to blame.
  std::optional<uint32_t> loop;
  std::string text;  // Whole sentences.
};

// A loop is hot from this share of the function's own time, without the loops inside it.
inline constexpr double kHotLoopShare = 0.05;

// `self` is by instruction. The hottest loop comes first.
std::vector<Advice> give_advice(const FlowGraph& graph, const LoopNest& nest, const CodeEstimates& estimates,
                                std::span<const int64_t> self);

}  // namespace wick
