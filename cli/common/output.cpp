#include "cli/common/output.h"

#include <unistd.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/fd.h"

namespace wick {

Result<> print(std::string_view text) {
  if (const Result<> written = write_all(STDOUT_FILENO, text); !written) {
    return fail_errno("cannot write to standard output", {}, written.error().code);
  }
  return {};
}

Result<> print_json(const nlohmann::json& value) {
  return print(value.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

std::string json_text(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void print_error(const Error& error) {
  std::ignore = write_all(STDERR_FILENO, "wick: " + error.text() + "\n");
}

bool wants_color() {
  const char* const no_color = std::getenv("NO_COLOR");
  return ::isatty(STDOUT_FILENO) != 0 && (no_color == nullptr || *no_color == '\0');
}

}  // namespace wick
