// What both ends of the control socket agree on, as docs/reference/control-socket.md describes it.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/result.h"

namespace wick {

inline constexpr std::string_view kDefaultSocket = "/run/wick/control.sock";
inline constexpr int kControlVersion = 1;
inline constexpr size_t kMaxRequestBytes = size_t{64} << 10;
inline constexpr int kMaxJsonDepth = 32;

struct SocketAddress {
  static Result<SocketAddress> of(const std::string& path);
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
};

// The object with the version added, as one line with its newline. Invalid UTF-8 is replaced.
std::string encode_line(nlohmann::json object);
std::string encode_error(const Error& error);

// The object on a line, if it is of this version and nested no deeper than kMaxJsonDepth, so that copying
// or printing it cannot exhaust the stack. `what` names the line in an error.
Result<nlohmann::json> decode_line(std::string_view line, std::string_view what);

}  // namespace wick
