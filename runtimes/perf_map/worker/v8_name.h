// The names that V8 gives to generated code. It copies text of the running program into them unescaped: the
// pattern of a regular expression, and whatever a script was called. None of that is kept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "symbolizer/symbols/source_frame.h"

namespace wick {

// V8 cuts a name there.
constexpr size_t kMaxV8NameBytes = 4096;

// Nothing unless it is the name of a function, a script or a regular expression.
std::optional<SourceFrame> parse_v8_name(std::string_view name);

// Follows a perf map line by line. A newline in the program's text starts what looks like a line of its own.
class V8Lines {
 public:
  // Takes each line, and where it starts in the file. True if it only goes on with an earlier name.
  bool continues_name(std::string_view line, uint64_t place);

  // Takes each line that is left and describes code. False if V8 cannot have meant it.
  bool accepts(std::string_view name, uint64_t name_place, uint64_t code_size);

 private:
  using Ending = bool (*)(std::string_view);

  Ending awaited_ = nullptr;  // Of a name that has not ended yet.
  uint64_t reach_ = 0;        // The farthest that the last name with the program's text can extend.
};

}  // namespace wick
