// The layouts that V8 does not export, or exports under names and meanings that keep changing.
#pragma once

#include <cstdint>
#include <optional>

#include "bpf/runtimes/v8/layout.h"

namespace wick {

// For builds with pointers of eight bytes. Nothing for a version that is not known.
std::optional<wick_v8_layout> layout_of_v8(uint32_t major, uint32_t minor, bool is_arm64);

}  // namespace wick
