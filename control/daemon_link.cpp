#include "control/daemon_link.h"

#include <atomic>
#include <mutex>
#include <thread>

#include "base/text.h"
#include "control/client.h"
#include "control/relay.h"

namespace wick {

struct DaemonLink::State {
  DaemonAddress address;
  std::mutex mutex;
  std::vector<ControlClient> idle;

  Result<ControlClient> take() {
    if (const std::scoped_lock lock(mutex); !idle.empty()) {
      ControlClient client = std::move(idle.back());
      idle.pop_back();
      return client;
    }
    if (!address.is_remote()) return ControlClient::connect(address.socket);
    return ControlClient::connect(address.host, ControlClient::kDefaultTimeout,
                                  [this] { return dial_relay(address); });
  }

  void give_back(ControlClient client) {
    const std::scoped_lock lock(mutex);
    idle.push_back(std::move(client));
  }
};

DaemonLink::DaemonLink(DaemonAddress address) : state_(std::make_shared<State>(std::move(address))) {}

const DaemonAddress& DaemonLink::address() const { return state_->address; }

Result<> DaemonLink::connect() const {
  // A connection that was kept says nothing about its host now.
  if (address().is_among_others) return ask({{"request", "status"}}).map([](const ControlReply&) {});
  state_->give_back(WICK_TRY(state_->take()));
  return {};
}

Result<ControlReply> DaemonLink::ask(nlohmann::json request) const {
  ControlClient client = WICK_TRY(state_->take());
  Result<ControlReply> reply = client.request(std::move(request));
  state_->give_back(std::move(client));
  if (reply || !address().is_remote()) return reply;
  Error error{printable(reply.error().message), printable(reply.error().fix), reply.error().code};
  if (error.code == EPERM) error.fix = "log in as root, or add --remote-wick 'sudo wick'";
  return Failure(error);
}

std::vector<Result<>> connect_all(const Daemons& daemons) {
  std::vector<Result<>> outcomes(daemons.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < daemons.size(); i = next++) outcomes[i] = daemons[i].connect();
  };
  std::vector<std::jthread> others;
  while (others.size() + 1 < std::min(daemons.size(), kHostsAtOnce)) others.emplace_back(work);
  work();
  others.clear();
  return outcomes;
}

}  // namespace wick
