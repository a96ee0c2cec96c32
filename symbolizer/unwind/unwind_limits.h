// Every bound on the work and memory that one file can cause. For scale, libLLVM 19 has 1.2 million rows
// and 1,000 rules.
#pragma once

#include <cstddef>
#include <cstdint>

namespace wick::unwind_limits {

// A file past one of these is refused. Together they keep a table under 50 MiB.
constexpr uint64_t kCodeEnd = UINT32_MAX;  // As a file offset.
constexpr size_t kCodeSegments = 64;
constexpr size_t kFdes = 2'000'000;
constexpr size_t kRows = 8'000'000;

// Past one of these, only the code concerned goes without a usable rule.
constexpr size_t kEhFrameBytes = 256 << 20;
constexpr size_t kCies = 1 << 16;
constexpr size_t kCieBytes = 256;
constexpr size_t kRememberedStates = 64;
constexpr size_t kRules = 1 << 16;

// The analysis of code without CFI. A longer gap is left to frame pointers.
constexpr uint32_t kGapBytes = 4 << 20;
// Code that is understood earns more decoding, up to the last limit. So little time goes into code that is
// not.
constexpr size_t kFirstDecodedInstructions = 200'000;
constexpr size_t kDecodedPerUnderstoodByte = 2;
constexpr size_t kDecodedInstructions = 4'000'000;
constexpr size_t kFlowInstructions = 100'000;  // That one entry leads to.
constexpr size_t kFinalCalls = 32;             // Among those, that are found not to return.
// On arm64, compilers keep frame pointers.
constexpr uint32_t kArm64GapBytes = 256 << 10;
constexpr size_t kArm64Instructions = 200'000;
constexpr size_t kEntryPoints = 1 << 16;
// With more code than this, gaps that look like alignment are not read, since that would fault in every page.
constexpr uint64_t kFullyReadCodeBytes = 4 << 20;

}  // namespace wick::unwind_limits
