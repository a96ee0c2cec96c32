#include "runtimes/perf_map/worker/v8_name.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>

#include "base/script_name.h"

namespace wick {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// Text can also imitate the end of its name. A line after that would have to guess where code lies, since it
// may not cover more than this.
constexpr uint64_t kMaxCodeBytes = 4 << 20;

// "RegExp:PATTERN" up to Node.js 22, then "RegExp.> src: 'PATTERN' flags: 'gi'", and later with "<".
bool is_pattern(std::string_view name) {
  return name.starts_with("RegExp:") || name.starts_with("RegExp.>") || name.starts_with("RegExp.<");
}

bool ends_with_flags(std::string_view text) {
  const size_t flags = text.rfind("' flags: '");
  return flags != kNowhere && text.ends_with('\'') && text.size() - flags <= 20;
}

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

bool ends_with_number(std::string_view text) { return take_last_number(text).has_value(); }

// The length of KIND:[TIER], or 0 for the kinds that are no JavaScript or WebAssembly.
size_t prefix_size(std::string_view name) {
  const std::string_view kind = name.substr(0, name.find(':') + 1);
  if (kind != "JS:" && kind != "LazyCompile:" && kind != "Function:" && kind != "InterpretedFunction:" &&
      kind != "Script:" && kind != "Eval:") {
    return 0;
  }
  size_t tier = kind.size();
  if (name.substr(tier).starts_with('o')) ++tier;  // The code takes over in the middle of a loop.
  if (name.find_first_of("~^+*", tier) != tier) return kind.size();
  return tier + (name.substr(tier + 1).starts_with('\'') ? 2 : 1);
}

// WebAssembly has FUNCTION-INDEX-TIER, and no script.
bool take_wasm_tier(std::string_view& text) {
  if (!text.ends_with("-liftoff") && !text.ends_with("-turbofan")) return false;
  text = text.substr(0, text.rfind('-'));
  return true;
}

// Both the function and the script can have spaces in their names. A script that is neither a path nor a URL
// gets all that may be its own.
size_t space_before_script(std::string_view text) {
  size_t first = text.find(' ');
  if (text.starts_with("get ") || text.starts_with("set "))
    first = std::min(text.find(' ', 4), text.rfind(' '));
  size_t known = kNowhere;
  for (const char* start : {" /", " file:", " node:", " http:", " https:"})
    known = std::min(known, text.find(start, first));
  if (known == kNowhere || first == 0) return first;
  return text.substr(first, known - first).find_first_of("\"'`;:=(){},\n") == kNowhere ? known : first;
}

// FUNCTION SCRIPT:LINE[:COLUMN] after the prefix. The end is missing if the name is cut or has a newline.
SourceFrame parse_function(std::string_view prefix, std::string_view text) {
  std::string_view place = text;
  const std::optional<uint32_t> last = take_last_number(place);
  const uint32_t line = last ? take_last_number(place).value_or(*last) : 0;
  const size_t space = space_before_script(place);
  SourceFrame frame{.function = std::string(space == kNowhere ? text : text.substr(0, space))};
  if (std::ranges::any_of(frame.function, absl::ascii_iscntrl)) frame.function.clear();
  frame.system_name = std::string(prefix) + frame.function;
  if (space != kNowhere) {
    frame.file = last ? script_name(place.substr(space + 1)) : kUnnamedScript;
    frame.line = frame.start_line = line;
    frame.system_name.append(" ").append(frame.file).append(text.substr(place.size()));
  }
  return frame;
}

}  // namespace

std::optional<SourceFrame> parse_v8_name(std::string_view name) {
  if (is_pattern(name)) return SourceFrame{.function = "RegExp", .system_name = "RegExp"};
  const size_t prefix = prefix_size(name);
  if (prefix == 0) return std::nullopt;
  std::string_view text = name.substr(prefix);
  SourceFrame frame = take_wasm_tier(text)
                          ? SourceFrame{.function = std::string(text), .system_name = std::string(name)}
                          : parse_function(name.substr(0, prefix), text);
  if (!frame.function.empty()) return frame;
  frame.function = "(anonymous)";
  // Reports go by name, and would add up all functions that have none.
  if (!frame.file.empty())
    frame.function += " " + frame.file.substr(frame.file.rfind('/') + 1) + ":" + std::to_string(frame.line);
  return frame;
}

bool V8Lines::continues_name(std::string_view line, uint64_t place) {
  if (place > reach_) awaited_ = nullptr;
  if (awaited_ == nullptr) return false;
  if (awaited_(line)) awaited_ = nullptr;
  return true;
}

bool V8Lines::accepts(std::string_view name, uint64_t name_place, uint64_t code_size) {
  if (name_place < reach_) {
    const auto* kind_end = std::ranges::find_if_not(name, absl::ascii_isalpha);
    const bool has_kind = is_pattern(name) || (kind_end != name.end() && *kind_end == ':');
    if (!has_kind || code_size > kMaxCodeBytes) return false;
  }
  const size_t prefix = prefix_size(name);
  if (prefix == 0 && !is_pattern(name)) return true;
  reach_ = name_place + kMaxV8NameBytes;
  if (name.starts_with("RegExp.") && !ends_with_flags(name)) awaited_ = ends_with_flags;
  const bool has_script = prefix != 0 && (name[prefix - 1] != ':' || name.find(' ') != kNowhere);
  if (has_script && !take_wasm_tier(name) && !ends_with_number(name)) awaited_ = ends_with_number;
  return true;
}

}  // namespace wick
