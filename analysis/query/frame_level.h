// How much of a stack a report shows. docs/reference/reports.md has the rules.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace wick {

// Each shows a part of what the one before it shows.
enum class FrameLevel : uint8_t { kAll, kScript, kApp };

inline constexpr std::array<std::string_view, 3> kFrameLevelNames = {"all", "script", "app"};

constexpr std::string_view name_of(FrameLevel level) { return kFrameLevelNames[static_cast<size_t>(level)]; }

}  // namespace wick
