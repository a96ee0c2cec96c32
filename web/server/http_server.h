// A server of GET requests, and of POST with the parameters as its body. The only file that knows the HTTP
// library.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/result.h"

namespace wick {

struct ListenAddress {
  std::string host;  // An IPv4 or IPv6 address, without brackets.
  uint16_t port = 0;
  bool is_loopback = true;
};

// "8080", "127.0.0.1:8080", "localhost:8080" or "[::1]:8080".
Result<ListenAddress> parse_listen_address(const std::string& text);

// A body of the type application/x-www-form-urlencoded. The library's own reader stops at 8 KiB.
std::multimap<std::string, std::string> parse_form(const std::string& body);

struct HttpRequest {
  std::string path;
  std::multimap<std::string, std::string> parameters;
  std::string host;
  std::string authorization;

  // Empty if there is none.
  [[nodiscard]] std::string parameter(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> all(const std::string& name) const;
  // Whether a switch is given, and not as "0", "false", "no" or "off".
  [[nodiscard]] bool is_on(const std::string& name) const;
};

struct HttpReply {
  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
  std::map<std::string, std::string> headers;
};

// Calls `listening` with the port, and then `answer` on several threads until the process ends.
Result<> serve_http(const ListenAddress& address, const std::function<Result<>(uint16_t)>& listening,
                    const std::function<HttpReply(const HttpRequest&)>& answer);

}  // namespace wick
