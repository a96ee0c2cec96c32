// What systemd hears from a running daemon. Without systemd it does nothing.
#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace wick {

class Watchdog {
 public:
  Watchdog();

  // Call it only while drains are getting into the window. Every few seconds it passes that on, with a line
  // for `systemctl status`.
  void note_progress(const std::function<std::string()>& describe);

 private:
  std::chrono::microseconds interval_ = std::chrono::seconds(5);
  std::chrono::steady_clock::time_point next_;
  bool has_systemd_;
};

}  // namespace wick
