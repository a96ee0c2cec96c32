#include "base/result.h"

#include <system_error>

namespace wick {

std::string Error::text() const { return fix.empty() ? message : message + "\n  fix: " + fix; }

Failure fail(std::string message, std::string fix) {
  return Failure(Error{std::move(message), std::move(fix)});
}

Failure fail_invalid(std::string message, std::string fix) {
  return Failure(Error{std::move(message), std::move(fix), EINVAL});
}

Failure fail_errno(std::string_view action, std::string fix, int code) {
  return Failure(
      Error{std::string(action) + ": " + std::generic_category().message(code), std::move(fix), code});
}

}  // namespace wick
