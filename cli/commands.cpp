#include "cli/commands.h"

// The commands by task. Each is made by a function beside its code, in one of the folders here.
// clang-format off
#define WICK_COMMANDS(GROUP, ADD) \
  GROUP("Find the cause of an incident") \
    ADD(explain) ADD(why) ADD(stalls) ADD(processes) \
  GROUP("Find where the time goes") \
    ADD(top) ADD(tree) ADD(butterfly) ADD(timeline) ADD(diff) ADD(annotate) ADD(ranks) \
  GROUP("View and share") \
    ADD(web) ADD(flame) ADD(report) ADD(export) ADD(archive) ADD(symbolize) \
  GROUP("Record without the daemon") \
    ADD(record) ADD(events) \
  GROUP("Check the daemon") \
    ADD(status) ADD(doctor) ADD(list) \
  GROUP("Control the daemon") \
    ADD(boost) ADD(mark) ADD(keep) ADD(pause) ADD(resume) ADD(rotate) ADD(reload) \
  GROUP("Move profiles between hosts") \
    ADD(pull) ADD(index) ADD(push) ADD(relay)
// clang-format on

namespace wick {

#define WICK_SKIP(title)
#define WICK_DECLARE(name) Command name##_command();
WICK_COMMANDS(WICK_SKIP, WICK_DECLARE)

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  std::string group;
#define WICK_START(title) group = title;
#define WICK_APPEND(name) commands.emplace_back(name##_command()).group = group;
  WICK_COMMANDS(WICK_START, WICK_APPEND)
  return commands;
}

}  // namespace wick
