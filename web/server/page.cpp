#include "web/server/page.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "web/bundle.h"
#include "web/server/access.h"

namespace wick {

// The snapshot is in base64, so no name in it can end its element. Trusted types make the browser refuse any
// text that the script would hand to the HTML parser.
std::string viewer_page(std::string_view snapshot) {
  return fmt::format(
      R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src data:; connect-src '{1}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Wick</title>
<link rel="icon" href="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Cpath d='M8 0c1 4 5 6 5 11A5 5 0 0 1 3 11c0-4 4-6 5-11' fill='%23e8772e'/%3E%3C/svg%3E">
<style nonce="{0}">{2}</style>
</head>
<body>
<noscript>Wick's viewer needs JavaScript.</noscript>
<script id="snapshot" type="application/octet-stream">{3}</script>
<script nonce="{0}">{4}</script>
</body>
</html>
)",
      random_token(), snapshot.empty() ? "self" : "none", viewer_style(),
      absl::Base64Escape({snapshot.data(), snapshot.size()}), viewer_script());
}

}  // namespace wick
