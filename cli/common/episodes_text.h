// Pauses, marks and gaps in a report's header, so that time without samples never passes for an idle machine.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "profile/profile.h"

namespace wick {

// As people read it, such as "not recorded".
std::string_view heading_of(EpisodeKind kind);

// Lines that start with `#`: the last ten marks, and a line for each other kind.
std::string episodes_text(std::span<const Episode> episodes);

// [{kind, start_ns, duration_ns, text}]
nlohmann::json episodes_json(std::span<const Episode> episodes);

}  // namespace wick
