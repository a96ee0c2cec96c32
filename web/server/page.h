// The viewer as one HTML page.
#pragma once

#include <string>
#include <string_view>

namespace wick {

// With a snapshot, which is gzipped JSON, the page answers its own queries and can reach no server.
std::string viewer_page(std::string_view snapshot = {});

}  // namespace wick
