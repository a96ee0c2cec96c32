// The daemon's side of systemd's two datagram protocols, sd_notify(3) and the journal's. A release cannot
// count on libsystemd, nor bring it along.
#pragma once

#include <chrono>
#include <string_view>

namespace wick {

bool is_watched_by_systemd();

// How often to send WATCHDOG=1.
std::chrono::microseconds watchdog_interval();

// `state` is lines such as READY=1. Does nothing unless systemd watches.
void notify_systemd(std::string_view state);

// If standard error is systemd's journal, makes the log send whole entries there, each with its priority.
// Returns whether it is.
bool log_to_journal();

}  // namespace wick
