// A process that runs generated code, and the latest maps of that code. Any thread may use it.
//
// Looking for maps happens in the background, at intervals that grow with the time for which the process has
// been known, however many of its addresses have no name.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "daemon/diagnosis/finding.h"
#include "daemon/jit/map_search.h"

namespace wick {

class JitProcess : public std::enable_shared_from_this<JitProcess> {
 public:
  using Clock = std::chrono::steady_clock;

  // The process, its folder in /proc, its root, and two for each of two maps.
  static constexpr size_t kDescriptors = 7;

  // Takes a first look. A JVM is asked for its map only while `may_attach` is set, and only if it is known to
  // be a target, now or by a call of look_again().
  static std::shared_ptr<JitProcess> start(const ProcessId& id,
                                           std::shared_ptr<const std::atomic<bool>> may_attach,
                                           bool is_target);

  JitProcess(const ProcessId& id, std::shared_ptr<const std::atomic<bool>> may_attach, bool is_target);

  [[nodiscard]] pid_t pid() const { return id_.pid; }

  [[nodiscard]] bool has_exited() const;

  // Lets go of its descriptors, at the end of a look if one is under way. It then counts as exited, and has
  // no maps.
  void close();
  [[nodiscard]] bool is_closed() const;

  // Never null.
  [[nodiscard]] std::shared_ptr<const JitMaps> maps() const;

  // Starts a look if one is due, which is sooner for a JVM whose map has turned out to be incomplete.
  void look_again(bool lacks_names);

  // Returns once no look is under way, or the one that is has taken `patience`.
  void await_look(Clock::duration patience) const;

  // A warning for each thing that it lacks, while it lives.
  [[nodiscard]] std::vector<Finding> findings() const;

 private:
  bool begin_look();
  void look();
  void end_look();
  void look_in_background(bool is_first);

  const ProcessId id_;
  const std::shared_ptr<const std::atomic<bool>> may_attach_;
  std::atomic<bool> is_target_;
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
