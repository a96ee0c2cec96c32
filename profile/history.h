// The rate changes and episodes of a profile, when profiles are joined, cut or made coarser.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace wick {

// Waits under this length were sampled at that rate, and the others measured.
std::chrono::nanoseconds estimated_below(const RateChange& rate);

// As in files and JSON, such as "off_cpu_gap".
std::string_view name_of(EpisodeKind kind);
std::optional<EpisodeKind> episode_kind(std::string_view name);

// The daemon's mark at the end of a trace starts with this. Stored marks tell one snapshot from the next.
inline constexpr std::string_view kEndOfTraceMark = "the trace of the ";

bool is_end_of_trace(const Episode& episode);

// Sorts them by time, and makes one of those that say the same and lie at most `slack` apart.
void join_episodes(std::vector<Episode>& episodes, std::chrono::nanoseconds slack = {});

// The stretches between the spans, if they are longer than it takes to go from one window to the next.
std::vector<Episode> gaps_between(std::vector<Episode> spans);

// Keeps the rates that were in force and the parts of episodes that lie between these times.
void cut_history(Metadata& metadata, WallTime start, WallTime end);

// Keeps the last rate of each stretch of `resolution`. If the threshold or the stall length was higher before
// it, the stretch's first change stays too, with the highest of each, so that no estimate passes for exact.
// Joins off-CPU gaps and resampled stretches that are closer than `resolution`. Pauses and marks stay exact.
void thin_history(Metadata& metadata, std::chrono::seconds resolution);

}  // namespace wick
