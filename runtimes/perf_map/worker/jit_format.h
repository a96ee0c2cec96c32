// The two formats in which runtimes describe their code to perf.
#pragma once

#include <memory>
#include <optional>

#include "base/result.h"
#include "runtimes/perf_map/worker/code_ranges.h"
#include "runtimes/perf_map/worker/file_bytes.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

class JitFormat {
 public:
  virtual ~JitFormat() = default;

  // Takes in the record at `place`. Returns its size, or 0 if it has not been written in full yet.
  virtual Result<uint64_t> read(FileBytes& file, uint32_t place, CodeRanges& ranges) = 0;

  // Nothing if the file no longer says what it did. Fastest for addresses in order.
  virtual std::optional<SourceFrame> describe(FileBytes& file, const CodeRecord& record,
                                              uint64_t address) = 0;
};

// Lines of START SIZE NAME, with numbers in hexadecimal. Other lines, and those over 16 KiB, are passed over.
std::unique_ptr<JitFormat> perf_map_format();

// Null unless the file starts as a jitdump does.
std::unique_ptr<JitFormat> jitdump_format(FileBytes& file);

}  // namespace wick
