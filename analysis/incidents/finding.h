// One thing that was wrong, with its size, its code and its evidence.
#pragma once

#include "analysis/incidents/chain.h"
#include "analysis/incidents/program_times.h"

namespace wick {

enum class FindingKind : uint8_t {
  kCpu,
  kStall,
  kNeighbour,
  kUpstream,
  kLock,
  kDisk,
  kThrottled,
  kMemory,
  kHung,
  kKilled
};

std::string_view name_of(FindingKind kind);

// The report that shows it.
struct EvidenceQuery {
  std::string command;
  TimeSpan span;
  std::optional<TimeSpan> base;                              // For `diff`.
  std::vector<std::pair<std::string, std::string>> options;  // A flag has no value.
};

struct Finding {
  FindingKind kind = FindingKind::kCpu;
  Program program;  // Of the cause, as are the next two.
  int64_t pid = 0;
  std::shared_ptr<const StallStack> stack = std::make_shared<StallStack>();
  TimeSpan span;
  std::string summary;
  std::chrono::nanoseconds time{};  // Beyond the usual: of all threads that waited, or else on a CPU.
  int64_t bytes = 0;
  std::chrono::nanoseconds weight{};  // By which it is ranked.
  bool is_urgent = false;             // It comes before all that are not.
  bool is_guess = false;
  std::optional<Chain> chain;
  EvidenceQuery evidence;
  std::string command;  // The evidence as a line for a shell.
};

// For --comm: matches that name alone.
std::string literal_glob(std::string_view name);

// It reads what `input` reads. `host` picks one of several, or is empty.
std::string command_line(const EvidenceQuery& evidence, const Input& input, const std::string& host);

nlohmann::json finding_json(const Finding& finding);

}  // namespace wick
