// A process that runs generated code, and the latest maps of that code. Any thread may use it.
//
// Looking for maps happens in the background, at intervals that grow with the time for which the process has
// been known, however many of its addresses have no name.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "runtimes/generated_code.h"
#include "runtimes/perf_map/map_search.h"

namespace wick {

class JitProcess final : public GeneratedCode, public std::enable_shared_from_this<JitProcess> {
 public:
  using Clock = std::chrono::steady_clock;

  explicit JitProcess(const ProcessId& id);

  void start() override { look_in_background(); }
  void look_again(bool lacks_names) override;
  void await_look(Clock::duration patience) const override;
  [[nodiscard]] CodeMaps maps() const override;
  void close() override;
  [[nodiscard]] bool is_closed() const override;
  [[nodiscard]] pid_t pid() const override { return id_.pid; }
  [[nodiscard]] bool has_exited() const override;

 private:
  [[nodiscard]] std::shared_ptr<const JitMaps> found() const;
  bool begin_look();
  void look();
  void end_look();
  void look_in_background();

  const ProcessId id_;
  const Clock::time_point met_ = Clock::now();
  // For the look that is under way, and else guarded as the rest is.
  Fd pidfd_;
  MapSearch search_;

  mutable std::mutex mutex_;
  mutable std::condition_variable looked_;
  std::shared_ptr<const JitMaps> maps_ = std::make_shared<JitMaps>();
  bool is_looking_ = false;
  bool is_closed_ = false;
  bool has_looked_after_exit_ = false;
  Clock::time_point last_look_;  // When it began.
};

}  // namespace wick
