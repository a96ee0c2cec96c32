// Sends HTTP POST requests, several at a time, on one thread. The only file that knows libcurl.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

namespace wick {

struct Endpoint {
  std::string url;
  std::vector<std::string> headers;
  std::string header_file;
  std::string token_file;
  std::string user;
  std::string password_file;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  std::chrono::nanoseconds timeout{};
};

// `base` with `path` at its end, unless it is there already. An error never repeats the URL, which may hold a
// password.
Result<std::string> endpoint_url(const std::string& base, std::string_view path);

struct PostReply {
  uint64_t tag = 0;
  long status = 0;   // 0 if there was no answer.
  std::string body;  // Its start, without any secret. Or why there was no answer.
  std::chrono::seconds retry_after{};
  bool is_html = false;
};

class Poster {
 public:
  static Result<Poster> create(Endpoint endpoint);
  Poster(Poster&&) noexcept;
  ~Poster();

  // Reads the secret anew, so that it can be replaced. `body` must live until its reply has been returned.
  Result<> start(uint64_t tag, const std::string& body);

  // The next reply. A request must be under way.
  PostReply wait();

 private:
  struct State;
  explicit Poster(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace wick
