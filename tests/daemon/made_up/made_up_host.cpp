#include "tests/daemon/made_up/made_up_host.h"

namespace wick::test {

using namespace std::chrono_literals;

class MadeUpHost::MadeUpSampler final : public Sampler {
 public:
  explicit MadeUpSampler(MadeUpHost& host) : host_(host) {}
  ~MadeUpSampler() override {
    host_.pace.reset();
    host_.hooks = HookState::kOff;
  }

  Feed& feed() override { return host_.feed; }
  [[nodiscard]] Result<const Programs*> programs() const override {
    return fail("a made-up host has no programs");
  }

  Result<> configure(const Config& config, const std::function<void()>& drain) override {
    if (host_.refusal) return Failure(*host_.refusal);
    drain();
    columns_ = {.has_waits = config.off_cpu.enabled,
                .counters = config.sampling.counters.value_or(std::vector<std::string>())};
    return {};
  }
  void run(const std::optional<Pace>& pace) override { host_.pace = pace; }
  void set_hooks(HookState state) override { host_.hooks = state; }
  size_t refresh() override { return 0; }
  Losses take_unsampled() override { return std::exchange(host_.unsampled, {}); }

  [[nodiscard]] WindowSettings columns() const override { return columns_; }
  [[nodiscard]] size_t cpus() const override { return kCpus; }
  [[nodiscard]] KernelCosts costs() const override { return host_.costs_; }
  [[nodiscard]] std::optional<Pressure> pressure() const override { return host_.pressure_; }
  [[nodiscard]] size_t memory_bytes() const override { return 0; }
  void describe(Statistics&) const override {}
  void describe(Vitals&) const override {}

 private:
  MadeUpHost& host_;
  WindowSettings columns_;
};

MadeUpHost::MadeUpHost() {
  on_step = [this] { step(); };
}

Sampler::Start MadeUpHost::sampler() {
  return [this](EventLoop&, const Config&) -> Result<std::unique_ptr<Sampler>> {
    return std::unique_ptr<Sampler>(new MadeUpSampler(*this));
  };
}

void MadeUpHost::step() {
  pressure_.cpu += std::chrono::round<std::chrono::microseconds>(kStep * cpu_pressure);
  if (pace && pace->samples_faults)
    costs_.faults += std::chrono::round<std::chrono::nanoseconds>(kStep * cores_for_faults);
  if (pace) samples_due_ += pace->frequency * Seconds(kStep).count();
  for (; pace && samples_due_ >= 1; --samples_due_) {
    std::vector<std::string> stack(random_frames);
    for (std::string& function : stack) function = "f" + std::to_string(random_() % 1000);
    stack.emplace_back(++samples_ % 10 < 7 ? "major" : "minor");
    feed.add_sample(stack, 1'000'000'000ns / pace->frequency);
    costs_.samples += cost_of_a_sample;
  }
  if (hooks == HookState::kOff) return;
  wick_count_key wait = feed.key(WICK_KIND_BLOCKED, 8);
  wait.kernel_stack = feed.stack(kernel_frames({"schedule", "pipe_read"}));
  feed.add(wait, {.amount = kStep / 1ns});
  costs_.switches += std::chrono::round<std::chrono::nanoseconds>(kStep * cores_for_switches);
}

}  // namespace wick::test
