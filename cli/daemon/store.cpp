// `wick list` and `wick rotate`: the profiles that the daemon has stored, and storing its open window now.
#include <fmt/core.h>

#include "analysis/query/daemon_source.h"
#include "analysis/query/times.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/command.h"
#include "cli/common/output.h"
#include "cli/daemon/controls.h"
#include "control/client.h"

namespace wick {
namespace {

Result<> run_list(const DaemonArguments& given) {
  ControlReply reply = WICK_TRY(given.daemon.ask({{"request", "list"}}));
  const std::vector<StoredProfile> profiles = WICK_TRY(to_stored_profiles(reply.fields["profiles"]));
  if (given.json) return print_json({{"profiles", reply.fields["profiles"]}});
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

Result<> run_rotate(const DaemonArguments& given) {
  ControlReply reply = WICK_TRY(given.daemon.ask({{"request", "rotate"}}));
  const StoredProfile profile = WICK_TRY(to_stored_profile(reply.fields["profile"]));
  if (given.json) return print_json({{"profile", reply.fields["profile"]}});
  return print(fmt::format("stored {} ({}, {})\n", printable(profile.name), format_duration(profile.duration),
                           format_size(profile.bytes)));
}

}  // namespace

Command list_command() {
  return daemon_command("list", "List the profiles that the daemon has stored", run_list,
                        {"See how far back the profiles go", "wick list"});
}

Command rotate_command() {
  return daemon_command("rotate", "Write the samples collected so far to a profile file now", run_rotate,
                        {"Store the latest samples before a backup", "sudo wick rotate"});
}

}  // namespace wick
