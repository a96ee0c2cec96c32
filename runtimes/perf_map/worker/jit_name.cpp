#include "runtimes/perf_map/worker/jit_name.h"

#include <algorithm>
#include <optional>

#include "runtimes/perf_map/worker/v8_name.h"
#include "symbolizer/symbols/demangle.h"

namespace wick {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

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
  std::optional<SourceFrame> frame = parse_v8_name(name);
  if (!frame) {
    frame = SourceFrame{.system_name = std::string(name)};
    if (!parse_hotspot(name, *frame)) frame->function = name.starts_with('_') ? demangle(name) : name;
  }
  for (std::string* text : {&frame->function, &frame->system_name})
    text->resize(std::min(text->size(), kMaxNameBytes));
  return std::move(*frame);
}

}  // namespace wick
