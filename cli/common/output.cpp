#include "cli/common/output.h"

#include <unistd.h>

#include <cstdlib>

#include "analysis/reports/report.h"
#include "base/fd.h"
#include "cli/common/progress.h"

namespace wick {

Result<> print(std::string_view text) {
  clear_progress();
  return write_all(STDOUT_FILENO, text, "cannot write to standard output");
}

Result<> print_json(const nlohmann::json& value) { return print(json_text(value, 2) + "\n"); }

Result<> check_not_terminal(const std::string& output, std::string_view what, std::string fix) {
  if (output != "-" || ::isatty(STDOUT_FILENO) == 0) return {};
  return fail(std::string(what) + " is binary, and standard output is a terminal", std::move(fix));
}

void print_error(const Error& error) {
  clear_progress();
  std::ignore = write_all(STDERR_FILENO, "wick: " + error.text() + "\n");
}

bool wants_color() {
  const char* const no_color = std::getenv("NO_COLOR");
  return ::isatty(STDOUT_FILENO) != 0 && (no_color == nullptr || *no_color == '\0');
}

}  // namespace wick
