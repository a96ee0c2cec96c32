#include "cli/daemon/list.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/daemon_answers.h"
#include "cli/common/output.h"
#include "cli/common/times.h"
#include "control/client.h"

namespace wick {

Result<> run_list(const ControlOptions& options) {
  ControlReply reply = WICK_TRY(options.daemon.ask({{"request", "list"}}));
  const std::vector<StoredProfile> profiles = WICK_TRY(to_stored_profiles(reply.fields["profiles"]));
  if (options.json) return print_json({{"profiles", reply.fields["profiles"]}});
  if (profiles.empty()) {
    print_error({"the daemon has stored no profile yet", "wait for the window to end, or run `wick rotate`"});
    return {};
  }

  std::string rows;
  uint64_t bytes = 0;
  for (size_t i = 0; i < profiles.size(); ++i) {
    const StoredProfile& profile = profiles[i];
    bytes += profile.bytes;
    rows += fmt::format("{}  {:>8.1f}  {:>9}  {:>6}  {:<4}  {}\n", format_time(profile.start),
                        std::chrono::duration<double>(profile.duration).count(), profile.bytes,
                        format_duration(profile.detail),
                        reply.fields["profiles"][i]["kept"] == true ? "yes" : "no", printable(profile.name));
  }
  return print(fmt::format("# {}, {}\n{:<25}  {:>8}  {:>9}  DETAIL  KEPT  NAME\n{}",
                           counted(profiles.size(), "profile"), format_size(bytes), "# START", "SECONDS",
                           "BYTES", rows));
}

}  // namespace wick
