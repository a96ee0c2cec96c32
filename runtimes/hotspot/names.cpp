#include "runtimes/hotspot/names.h"

#include <algorithm>

#include "base/script_name.h"
#include "base/text.h"
#include "runtimes/description.h"

namespace wick {
namespace {

// A class that the JVM generates has an address or a serial number in its name, which would set the same code
// apart after each restart.
std::string_view lasting_part(std::string_view name) {
  constexpr std::string_view kLambda = "$$Lambda";
  if (const size_t lambda = name.find(kLambda); lambda != std::string_view::npos)
    return name.substr(0, lambda + kLambda.size());
  return name.substr(0, name.find("+0x"));
}

SourceFrame stub(std::string_view text) {
  const std::string_view name = text.substr(0, text.find('\0'));
  const std::string function = "[" + printable(name.empty() ? "stub" : name) + "]";
  return {.function = function, .system_name = function};
}

}  // namespace

std::vector<SourceFrame> name_java_frame(Bytes description, Bytes /*more*/, uint32_t line) {
  Description parts(description);
  parts.number();
  const auto first_line = static_cast<uint32_t>(parts.number());
  const std::string_view holder = parts.bytes();
  const std::string_view method = parts.bytes();
  if (method.empty()) return {stub(holder)};
  std::string function = std::string(lasting_part(holder)) + "." + std::string(method);
  std::ranges::replace(function, '/', '.');
  function = printable(function);
  // An engine for another language may put the text of a script there.
  std::string file(parts.bytes());
  if (!file.empty())
    file = printable(script_name(std::string(holder.substr(0, holder.rfind('/') + 1)) + file));
  return {{function, function, std::move(file), line, first_line}};
}

}  // namespace wick
