#include "cli/daemon/rotate.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/common/daemon_answers.h"
#include "cli/common/output.h"
#include "control/client.h"

namespace wick {

Result<> run_rotate(const ControlOptions& options) {
  ControlReply reply = WICK_TRY(options.daemon.ask({{"request", "rotate"}}));
  const StoredProfile profile = WICK_TRY(to_stored_profile(reply.fields["profile"]));
  if (options.json) return print_json({{"profile", reply.fields["profile"]}});
  return print(fmt::format("stored {} ({}, {})\n", printable(profile.name), format_duration(profile.duration),
                           format_size(profile.bytes)));
}

}  // namespace wick
