// The kernel side as the recorder steers it: what is sampled, how closely, and at what cost. Its results come
// through its feed. Tests put a made-up one in its place. Runs on the loop's thread.
#pragma once

#include <memory>
#include <optional>

#include "base/event_loop.h"
#include "daemon/config/config.h"
#include "daemon/diagnosis/health.h"
#include "daemon/kernel/feed.h"
#include "daemon/kernel/pressure.h"
#include "daemon/recorder/statistics.h"
#include "daemon/window/window.h"

namespace wick {

class Programs;

// The scheduler's hooks go through these in order.
enum class HookState { kOn, kStopping, kOff };

class Sampler {
 public:
  using Start = std::function<Result<std::unique_ptr<Sampler>>(EventLoop&, const Config&)>;

  virtual ~Sampler() = default;
  virtual Feed& feed() = 0;
  [[nodiscard]] virtual Result<const Programs*> programs() const = 0;  // A trace loads its own beside them.

  // Applies all of it, or fails and changes nothing. `drain` takes the counts that belong to the old targets
  // and columns. What cannot be started after all ends the first call, and later is a fault that is tried
  // again.
  virtual Result<> configure(const Config& config, const std::function<void()>& drain) = 0;
  virtual void run(const std::optional<Pace>& pace) = 0;  // Without one, the timers and events stop.
  virtual void set_hooks(HookState state) = 0;

  // Call it once a second. It follows cgroups and CPUs that come and go, and returns how many have come
  // online.
  virtual size_t refresh() = 0;
  // What has been missed on CPUs that are or were left alone, since the last call.
  virtual Losses take_unsampled() = 0;

  [[nodiscard]] virtual WindowSettings columns() const = 0;
  [[nodiscard]] virtual size_t cpus() const = 0;  // That are sampled.
  [[nodiscard]] virtual KernelCosts costs() const = 0;
  [[nodiscard]] virtual std::optional<Pressure> pressure() const = 0;
  [[nodiscard]] virtual size_t memory_bytes() const = 0;
  virtual void describe(Statistics& statistics) const = 0;
  virtual void describe(Vitals& vitals) const = 0;
};

// Loads the BPF programs. The caller has run check_host().
Result<std::unique_ptr<Sampler>> start_bpf_sampler(EventLoop& loop, const Config& config);

}  // namespace wick
