#include "daemon/kernel/target_cpus.h"

#include "bpf/skeleton.h"

namespace wick {

Result<std::unique_ptr<TargetCpus>> TargetCpus::watch(EventLoop& loop, const Programs& programs,
                                                      std::function<void()> grown) {
  const auto& all = programs.skeleton().progs;
  std::array<Link, 2> hooks;
  hooks[0] = WICK_TRY(attach(all.notice_migration));
  hooks[1] = WICK_TRY(attach(all.notice_arrival));
  WICK_CHECK(iterate(all.find_target_cpus));
  std::unique_ptr<TargetCpus> watch(new TargetCpus(loop, programs, std::move(hooks), std::move(grown)));
  watch->look();
  return watch;
}

// Returns whether there is a new one.
bool TargetCpus::look() {
  next_look_ = loop_.after(std::chrono::milliseconds(5), [this] {
    if (look()) grown_();
  });
  const size_t before = cpus_.size();
  for (uint32_t cpu = 0; cpu < programs_.cpus().size(); ++cpu) {
    if (programs_.cpus()[cpu].has_had_target != 0) cpus_.insert(cpu);
  }
  return cpus_.size() > before;
}

}  // namespace wick
