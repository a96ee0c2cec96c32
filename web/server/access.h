// Who may ask `wick web`. The token keeps out the machine's other users, and the Host check keeps out pages
// whose name has been pointed at this machine.
#pragma once

#include <string>
#include <vector>

#include "web/server/http_server.h"

namespace wick {

class Access {
 public:
  // Without a file, the token is random.
  static Result<Access> create(const std::string& token_file, std::vector<std::string> allowed_hosts,
                               const ListenAddress& address);

  [[nodiscard]] const std::string& token() const { return token_; }

  // On any port, since a tunnel may end on another.
  [[nodiscard]] bool allows_host(const HttpRequest& request) const;

  // As a bearer token, or in the parameter `token`.
  [[nodiscard]] bool has_token(const HttpRequest& request) const;

 private:
  std::string token_;
  std::vector<std::string> hosts_;
  bool allows_any_address_ = false;
};

// 128 random bits, in hexadecimal.
std::string random_token();

}  // namespace wick
