// Asks the daemon over its control socket. Every call blocks, and gives up once the daemon has been silent
// for the timeout.
#pragma once

#include <chrono>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "base/fd.h"
#include "base/result.h"

namespace wick {

struct ControlReply {
  nlohmann::json fields;
  std::string body;
};

class ControlClient {
 public:
  static constexpr std::chrono::seconds kDefaultTimeout{30};

  // `dial`, if given, opens the stream socket each time that one is needed. `path` is then only a name for
  // errors.
  using Dial = std::function<Result<Fd>()>;
  static Result<ControlClient> connect(const std::string& path,
                                       std::chrono::milliseconds timeout = kDefaultTimeout, Dial dial = {});

  [[nodiscard]] int fd() const { return socket_.get(); }

  // Sends an object such as {"request":"list"}. An error in the daemon is returned as the daemon made it.
  // Connects again first if the daemon has closed the connection, or the last request broke off. While the
  // daemon has no room for another client, tries again until the timeout.
  Result<ControlReply> request(nlohmann::json request);

 private:
  ControlClient(std::string path, std::chrono::milliseconds timeout)
      : path_(std::move(path)), timeout_(timeout) {}

  Result<> open();
  Result<ControlReply> exchange(std::string_view line);
  Result<> send(std::string_view bytes);
  Result<> receive_more(std::string& bytes);
  Result<ControlReply> receive_reply();
  [[nodiscard]] Failure explain(int code) const;

  std::string path_;
  std::chrono::milliseconds timeout_;
  Dial dial_;
  Fd socket_;
};

}  // namespace wick
