#include "control/protocol.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace wick {
namespace {

bool deeper_than(const nlohmann::json& value, int levels) {
  if (!value.is_structured()) return false;
  return levels == 0 || std::any_of(value.begin(), value.end(),
                                    [levels](const auto& child) { return deeper_than(child, levels - 1); });
}

}  // namespace

Result<SocketAddress> SocketAddress::of(const std::string& path) {
  constexpr size_t kLimit = sizeof(sockaddr_un::sun_path) - 1;
  if (path.empty() || path.find('\0') != std::string::npos) {
    return fail_invalid(quote(path) + " is not the path of a socket");
  }
  if (path.size() > kLimit) {
    return fail(fmt::format("the socket path {} is {} bytes long", printable(path), path.size()),
                fmt::format("choose a path of at most {} bytes", kLimit), ENAMETOOLONG);
  }
  SocketAddress result;
  path.copy(result.address.sun_path, kLimit);
  return result;
}

std::string encode_line(nlohmann::json object) {
  object["version"] = kControlVersion;
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

std::string encode_error(const Error& error) {
  return encode_line({{"error", {{"message", error.message}, {"fix", error.fix}, {"code", error.code}}}});
}

Result<nlohmann::json> decode_line(std::string_view line, std::string_view what) {
  const auto refuse = [what](std::string_view problem, std::string fix, int code) {
    return fail(fmt::format("{} {}", what, problem), std::move(fix), code);
  };
  nlohmann::json object = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) return refuse("is not a JSON object on one line", {}, EBADMSG);
  if (deeper_than(object, kMaxJsonDepth)) {
    return refuse(fmt::format("is nested more than {} levels deep", kMaxJsonDepth), {}, EBADMSG);
  }
  const auto version = object.find("version");
  if (version == object.end() || !version->is_number_integer()) {
    return refuse(fmt::format("has no \"version\":{}", kControlVersion), {}, EBADMSG);
  }
  if (*version != kControlVersion) {
    return refuse(fmt::format("is in protocol version {}, not {}", version->dump(), kControlVersion),
                  "use wick and wickd of the same release, and restart wickd after an upgrade",
                  EPROTONOSUPPORT);
  }
  return object;
}

}  // namespace wick
