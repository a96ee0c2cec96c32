// The control socket, carried over standard input and output. All analysis stays on the asking host.
//
// The relay's first line is "wick-relay " and a reply of the control protocol, which says whether it reached
// the daemon. What a login script prints before that is skipped.
#pragma once

#include "base/fd.h"
#include "control/daemon_link.h"

namespace wick {

// Copies between standard input and output and the socket, until the daemon hangs up.
Result<> serve_relay(const std::string& socket);

// Starts one on another host, and returns a socket that leads to its daemon. No error has an errno.
Result<Fd> dial_relay(const DaemonAddress& address);

}  // namespace wick
