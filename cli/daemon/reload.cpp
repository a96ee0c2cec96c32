#include "cli/daemon/reload.h"

#include "base/text.h"
#include "cli/common/output.h"
#include "control/client.h"

namespace wick {

Result<> run_reload(const ControlOptions& options) {
  const ControlReply reply = WICK_TRY(options.daemon.ask({{"request", "reload"}}));
  const std::string config = reply.fields.value("config", "");
  if (options.json) return print_json({{"config", config}});
  return print("reloaded " + (config.empty() ? "the default config" : printable(config)) + "\n");
}

}  // namespace wick
