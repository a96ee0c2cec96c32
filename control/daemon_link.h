// The way to one daemon, on this host or through ssh. Copies share their connections, and any thread may ask.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/result.h"

namespace wick {

struct ControlReply;

struct DaemonAddress {
  std::string socket;  // On another host, empty is its default.
  std::string host;    // An ssh target, or empty for this host.
  std::string remote_wick = "wick";
  bool is_among_others = false;

  [[nodiscard]] bool is_remote() const { return !host.empty(); }
};

class DaemonLink {
 public:
  explicit DaemonLink(DaemonAddress address = {});

  [[nodiscard]] const DaemonAddress& address() const;

  // Only to learn early whether it can be reached. The connection is kept for the next request.
  Result<> connect() const;  // NOLINT(*-use-nodiscard)
  [[nodiscard]] Result<ControlReply> ask(nlohmann::json request) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Never empty, and only remote ones come in numbers.
using Daemons = std::vector<DaemonLink>;

// How many ssh clients are started at a time.
inline constexpr size_t kHostsAtOnce = 16;

// Connects to all side by side, and returns each one's outcome.
std::vector<Result<>> connect_all(const Daemons& daemons);

}  // namespace wick
