// `wick relay`: the far end of --host.
#include "control/relay.h"

#include "cli/common/command.h"

namespace wick {

Command relay_command() {
  const auto given = std::make_shared<DaemonArguments>();
  return {
      .name = "relay",
      .description = "Connect standard input and output to the daemon's socket; --host runs this",
      .prepare = parse_then(
          given, [](const DaemonArguments& parsed) { return serve_relay(parsed.daemon.address().socket); }),
      .hosts = Hosts::kRefused,
      .examples = {{"What `wick --host` runs on the remote host", "wick relay"}}};
}

}  // namespace wick
