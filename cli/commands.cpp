#include "cli/commands.h"

// Each is a function beside the command's code, in one of the folders here.
#define WICK_COMMANDS(ADD) \
  ADD(record_command)      \
  ADD(top_command)         \
  ADD(tree_command)        \
  ADD(butterfly_command)   \
  ADD(timeline_command)    \
  ADD(diff_command)        \
  ADD(ranks_command)       \
  ADD(flame_command)       \
  ADD(export_command)      \
  ADD(web_command)         \
  ADD(report_command)      \
  ADD(annotate_command)    \
  ADD(archive_command)     \
  ADD(symbolize_command)   \
  ADD(events_command)      \
  ADD(doctor_command)      \
  ADD(status_command)      \
  ADD(list_command)        \
  ADD(rotate_command)      \
  ADD(reload_command)      \
  ADD(pause_command)       \
  ADD(resume_command)      \
  ADD(mark_command)        \
  ADD(boost_command)       \
  ADD(keep_command)        \
  ADD(pull_command)        \
  ADD(push_command)        \
  ADD(relay_command)

namespace wick {

#define WICK_DECLARE(function) Command function();
WICK_COMMANDS(WICK_DECLARE)

#define WICK_CALL(function) function(),
std::vector<Command> all_commands() { return {WICK_COMMANDS(WICK_CALL)}; }

}  // namespace wick
