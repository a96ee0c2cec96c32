// What stands out in a program's time, against its own past.
#pragma once

#include "analysis/incidents/program_times.h"

namespace wick {

struct Symptom {
  Program program;
  Measure measure = Measure::kCpu;
  std::string function;  // Of the program's own code. Empty for the whole program.
  TimeSpan span;
  TimeSpan peak;  // The cell that has the most.
  std::chrono::nanoseconds amount{};
  std::optional<std::chrono::nanoseconds> usual;  // In a stretch of that length. Nothing without a past.
  TimeSpan past;                                  // That it was compared with. Empty for a new program.
  std::optional<LongestStall> longest;
  // For a whole program's CPU time: the part of each function's that is usual, from 0 to 1.
  absl::flat_hash_map<std::string, double> usual_shares;

  [[nodiscard]] std::chrono::nanoseconds excess() const { return amount - usual.value_or(amount.zero()); }
  // By which it is ranked: waiting counts in full, and what hurts less, or varies more, for a fifth.
  [[nodiscard]] std::chrono::nanoseconds weight() const;
};

// The heaviest first. The past is what comes before cell 0.
std::vector<Symptom> find_symptoms(const ProgramTimes& times);

// How much of it was recorded, on the host that has the most.
std::chrono::nanoseconds past_length(const ProgramTimes& times);

// A past that is shorter says nothing.
inline constexpr std::chrono::seconds kShortestPast{5};

// A wait that has lasted this long, and goes on, is a hang.
inline constexpr std::chrono::seconds kShortestHang{5};

}  // namespace wick
