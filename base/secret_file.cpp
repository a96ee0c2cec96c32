#include "base/secret_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "base/fd.h"
#include "base/text.h"

namespace wick {

Result<std::string> read_secret(const std::string& path) {
  constexpr size_t kMostBytes = 7000;  // Servers refuse a header of 8 KiB.
  const std::string bytes = WICK_TRY(read_file(path, kMostBytes));
  std::string secret(absl::StripAsciiWhitespace(absl::StripPrefix(bytes, "\xef\xbb\xbf")));
  if (secret.empty()) return fail(printable(path) + " is empty", "write the secret into it");
  if (!std::ranges::all_of(secret, absl::ascii_isprint)) {
    return fail(printable(path) + " holds more than one line of ASCII",
                "write only the secret into it, and save it as UTF-8 rather than UTF-16");
  }
  return secret;
}

}  // namespace wick
