#include "base/result.h"

#include <system_error>

namespace wick {

std::string Error::text() const { return fix.empty() ? message : message + "\n  fix: " + fix; }

Failure fail(std::string message, std::string fix, int code) {
  return Failure(Error{std::move(message), std::move(fix), code});
}

Failure fail_invalid(std::string message, std::string fix) {
  return fail(std::move(message), std::move(fix), EINVAL);
}

Failure fail_errno(std::string_view action, std::string fix, int code) {
  // Any call can meet these, and what its caller would advise does not help then.
  if (code == EMFILE) fix = "raise the limit on open files: `ulimit -n`, or LimitNOFILE for a service";
  if (code == ENFILE) fix = "raise the host's limit on open files, fs.file-max";
  return fail(std::string(action) + ": " + std::generic_category().message(code), std::move(fix), code);
}

}  // namespace wick
