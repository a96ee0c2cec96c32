#include "daemon/service/watchdog.h"

#include <systemd/sd-daemon.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"

namespace wick {

Watchdog::Watchdog() : has_systemd_(std::getenv("NOTIFY_SOCKET") != nullptr) {
  if (uint64_t patience = 0; ::sd_watchdog_enabled(0, &patience) > 0)
    interval_ = std::min(interval_, std::chrono::microseconds(patience / 4));
}

void Watchdog::note_progress(const std::function<std::string()>& describe) {
  const auto now = std::chrono::steady_clock::now();
  if (!has_systemd_ || now < next_) return;
  next_ = now + interval_;
  ::sd_notify(0, ("WATCHDOG=1\nSTATUS=" + printable(describe())).c_str());
}

}  // namespace wick
