// The kernel's pressure stall information.
#pragma once

#include <array>
#include <chrono>
#include <optional>

#include "base/fd.h"

namespace wick {

// For how long since the boot some thread has waited for each.
struct Pressure {
  std::chrono::microseconds cpu{};
  std::chrono::microseconds memory{};
  std::chrono::microseconds io{};
};

class PressureFiles {
 public:
  PressureFiles();

  // Nothing if the kernel was built or booted without them.
  [[nodiscard]] std::optional<Pressure> read() const;

 private:
  std::array<Fd, 3> files_;
};

}  // namespace wick
