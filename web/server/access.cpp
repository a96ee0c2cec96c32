#include "web/server/access.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/secret_file.h"
#include "base/text.h"

namespace wick {
namespace {

constexpr size_t kShortestToken = 16;

// In a time that does not tell how much of it was right.
bool is_token(std::string_view given, std::string_view token) {
  if (given.size() != token.size()) return false;
  volatile unsigned differences = 0;
  for (size_t i = 0; i < token.size(); ++i) differences = differences | (given[i] ^ token[i]);
  return differences == 0;
}

}  // namespace

std::string random_token() {
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", ::arc4random(), ::arc4random(), ::arc4random(),
                     ::arc4random());
}

Result<Access> Access::create(const std::string& token_file, std::vector<std::string> allowed_hosts,
                              const ListenAddress& address) {
  Access access;
  access.token_ = token_file.empty() ? random_token() : WICK_TRY(read_secret(token_file));
  if (access.token_.size() < kShortestToken) {
    return fail(
        fmt::format("the token in {} is shorter than {} characters", printable(token_file), kShortestToken),
        "make one with `openssl rand -hex 16`");
  }
  access.hosts_ = std::move(allowed_hosts);
  access.hosts_.emplace_back("localhost");
  access.allows_any_address_ = !address.is_loopback;
  if (std::array<char, HOST_NAME_MAX + 1> name{};
      !address.is_loopback && ::gethostname(name.data(), HOST_NAME_MAX) == 0)
    access.hosts_.emplace_back(name.data());
  return access;
}

bool Access::allows_host(const HttpRequest& request) const {
  const std::string& host = request.host;
  const std::string name = host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
  if (std::ranges::any_of(hosts_,
                          [&](const std::string& known) { return absl::EqualsIgnoreCase(known, name); }))
    return true;
  const Result<ListenAddress> address = parse_listen_address(name + ":0");
  return address && (address->is_loopback || allows_any_address_);
}

bool Access::has_token(const HttpRequest& request) const {
  constexpr std::string_view kScheme = "bearer ";
  const bool is_bearer = absl::AsciiStrToLower(request.authorization).starts_with(kScheme);
  return is_token(is_bearer ? request.authorization.substr(kScheme.size()) : request.parameter("token"),
                  token_);
}

}  // namespace wick
