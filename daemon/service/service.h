// wickd: a Recorder whose windows rotate into the store, and the requests of the control socket.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "daemon/config/config.h"
#include "daemon/control/server.h"
#include "daemon/recorder/recorder.h"
#include "daemon/service/controls.h"
#include "daemon/service/queries.h"
#include "daemon/service/retention.h"
#include "daemon/service/window_files.h"
#include "profile/store/store.h"

namespace wick {

// Reads `file`, or without one the default file if that exists.
Result<Config> load_daemon_config(const std::optional<std::string>& file);

class Service {
 public:
  // Runs until SIGTERM or SIGINT, and then stores the open window.
  static Result<> run(const std::optional<std::string>& config_file);

  // Its parts, for a caller with a loop of its own. stop() ends by stopping the loop.
  Service(EventLoop& loop, std::optional<std::string> config_file, Config config, Store store);
  Result<> start(const Sampler::Start& start_sampler);
  void stop();

 private:
  using Rotated = std::function<void(Result<StoredProfile>)>;

  void add_requests();
  [[nodiscard]] nlohmann::json status() const;
  [[nodiscard]] std::vector<HealthFinding> findings() const;
  void feed_watchdog();
  void log_warnings() const;
  void schedule_rotation();
  void rotate(Rotated done);
  void rotate_unasked();
  void run_retention();
  void follow_clock();
  void watch_free_space();
  void follow_window(const Window& window);
  void note_journal(const Result<>& outcome);
  void reload(std::function<void(Result<>)> done);
  Result<> apply_config_file();

  EventLoop& loop_;
  std::optional<std::string> config_file_;
  Config config_;
  Store store_;
  WindowFiles files_{store_, config_.storage.directory};
  EventLoop::Clock::time_point started_ = loop_.now();
  Timer next_rotation_{loop_};
  bool stopping_ = false;
  Result<> outcome_;
  EventLoop::Clock::time_point next_watchdog_;
  std::optional<Error> storage_fault_;
  std::optional<Error> journal_fault_;
  uint64_t journal_losses_ = 0;  // The recovered windows have them on record, so the open one does not.
  std::atomic<bool> lacks_reserve_ = false;
  bool journal_failed_ = false;  // For the window's thread alone.
  std::unique_ptr<ControlServer> server_;
  Retention retention_{loop_, store_};
  std::optional<Controls> controls_;
  std::optional<Queries> queries_;
  std::unique_ptr<Recorder> recorder_;  // Last, because its thread uses the others.
};

}  // namespace wick
