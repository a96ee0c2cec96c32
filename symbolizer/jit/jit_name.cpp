#include "symbolizer/jit/jit_name.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "symbolizer/symbols/demangle.h"

namespace wick {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// Removes ":12" from the end.
std::optional<uint32_t> take_last_number(std::string_view& text) {
  const size_t colon = text.rfind(':');
  if (colon == kNowhere) return std::nullopt;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data() + colon + 1, text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  text = text.substr(0, colon);
  return number;
}

// Both the function and the script can have spaces in their names.
size_t space_before_script(std::string_view text) {
  size_t first = kNowhere;
  for (const char* start : {" /", " file:", " node:", " http:", " https:"})
    first = std::min(first, text.find(start));
  return first != kNowhere ? first : text.rfind(' ');
}

// KIND:[TIER]FUNCTION SCRIPT:LINE[:COLUMN], or for WebAssembly JS:FUNCTION-INDEX-TIER.
bool parse_v8(std::string_view text, SourceFrame& frame) {
  const std::string_view kind = text.substr(0, text.find(':') + 1);
  if (kind != "JS:" && kind != "LazyCompile:" && kind != "Function:" && kind != "InterpretedFunction:" &&
      kind != "Script:" && kind != "Eval:") {
    return false;
  }
  text.remove_prefix(kind.size());
  if (text.find_first_of("~^+*") == 0) text.remove_prefix(text.substr(1).starts_with('\'') ? 2 : 1);
  for (const std::string_view tier : {"-liftoff", "-turbofan"}) {
    if (text.ends_with(tier)) text.remove_suffix(tier.size());
  }
  std::string_view place = text;
  if (const std::optional<uint32_t> last = take_last_number(place)) {
    const uint32_t line = take_last_number(place).value_or(*last);
    if (const size_t space = space_before_script(place); space != kNowhere) {
      text = place.substr(0, space);
      frame.file = place.substr(space + 1);
      frame.line = frame.start_line = line;
    }
  }
  frame.function = text.empty() ? "(anonymous)" : text;
  // Reports go by name, and would add up all functions that have none.
  if (text.empty() && !frame.file.empty())
    frame.function += " " + frame.file.substr(frame.file.rfind('/') + 1) + ":" + std::to_string(frame.line);
  return true;
}

// RESULT CLASS.METHOD(PARAMETERS). A hidden class, such as a lambda's, ends in an address that differs from
// run to run.
bool parse_hotspot(std::string_view text, SourceFrame& frame) {
  const size_t space = text.find(' ');
  const size_t parameters = text.find('(');
  if (!text.ends_with(')') || parameters == kNowhere || space > parameters) return false;
  const std::string_view method = text.substr(space + 1, parameters - space - 1);
  const size_t dot = method.rfind('.');
  if (dot == kNowhere || method.find_first_of(" :") != kNowhere) return false;
  frame.function = method.substr(0, std::min(method.find("/0x"), dot));
  frame.function += method.substr(dot);
  return true;
}

}  // namespace

SourceFrame parse_jit_name(std::string_view name) {
  name = name.substr(0, kMaxNameBytes);
  SourceFrame frame{.system_name = std::string(name)};
  if (!parse_v8(name, frame) && !parse_hotspot(name, frame))
    frame.function = name.starts_with('_') ? demangle(name) : name;
  frame.function.resize(std::min(frame.function.size(), kMaxNameBytes));
  return frame;
}

}  // namespace wick
