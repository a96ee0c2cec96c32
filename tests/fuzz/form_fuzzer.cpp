// The body of a POST request.
#include <fmt/core.h>

#include "tests/fuzz/fuzz.h"
#include "web/server/http_server.h"

namespace wick::test {
namespace {

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) result += fmt::format("%{:02x}", static_cast<uint8_t>(c));
  return result;
}

}  // namespace

void fuzz(std::string_view input) {
  const auto parameters = parse_form(std::string(input));
  std::string again;
  for (const auto& [name, value] : parameters) again += escaped(name) + "=" + escaped(value) + "&";
  WICK_REQUIRE(parse_form(again) == parameters);
}

}  // namespace wick::test
