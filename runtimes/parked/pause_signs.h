// What the name of a function says about a runtime's collections and safepoints. Safe on any thread.
#pragma once

#include <cstdint>
#include <string_view>

namespace wick {

// A set of the signs below. Those of a stack are those of all its frames.
using PauseSigns = uint8_t;

inline constexpr PauseSigns kCollects = 1;    // It collects garbage, or waits for a collection to end.
inline constexpr PauseSigns kAllocates = 2;   // It may ask for a collection, or wait for the heap's lock.
inline constexpr PauseSigns kCollector = 4;   // It is the loop of one of the collector's own threads.
inline constexpr PauseSigns kAsksToStop = 8;  // It waits for an operation that stops all threads.
inline constexpr PauseSigns kOperates = 16;   // It carries out such an operation.
inline constexpr PauseSigns kStopped = 32;    // It waits at a safepoint, or for other threads to reach one.

PauseSigns pause_signs_of(std::string_view function);

}  // namespace wick
