// The two kinds of line that `perf script` prints. Which fields they have depends on the recording, on -F and
// on perf's version. The results point into the line.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "profile/import/import_builder.h"

namespace wick {

// COMM [PID/]TID [CPU] TIME: PERIOD EVENT: REST
struct PerfHeading {
  std::string_view comm;
  std::optional<int64_t> pid;
  std::optional<int64_t> tid;
  std::optional<int64_t> cpu;
  std::optional<std::chrono::nanoseconds> time;
  std::optional<int64_t> period;
  std::string_view event;
  std::string_view rest;  // A tracepoint's fields, or the one frame of a sample without a call chain.
};

// It needs a time, or else a thread and an event.
std::optional<PerfHeading> parse_perf_heading(std::string_view line);

// ADDRESS SYMBOL+OFFSET (MODULE)
std::optional<ImportedFrame> parse_perf_frame(std::string_view line);

// The part of a heading's `rest` that is a frame, or nothing.
std::string_view frame_in_heading(std::string_view rest);

// "12.5", to the nanosecond.
std::optional<std::chrono::nanoseconds> parse_perf_time(std::string_view word);

}  // namespace wick
