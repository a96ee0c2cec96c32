#pragma once

namespace wick {

// If standard error is systemd's journal, makes the log send whole entries there, each with its priority.
// Returns whether it is.
bool log_to_journal();

}  // namespace wick
