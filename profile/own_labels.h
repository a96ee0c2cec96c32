#pragma once

#include "profile/schema.h"

namespace wick {

inline constexpr std::string_view kHostUidLabel = kLabels.host_uid;
inline bool is_own_label(std::string_view key) { return is_reserved_label(key); }
inline bool is_trace_label(std::string_view key) {
  return label_spec(key).scope != LabelScope::kHost && !is_reserved_label(key);
}

}  // namespace wick
