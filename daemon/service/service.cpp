#include "daemon/service/service.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/signals.h"
#include "base/text.h"
#include "base/version.h"
#include "daemon/diagnosis/rights.h"
#include "daemon/kernel/host.h"
#include "daemon/kernel/programs.h"
#include "daemon/service/replies.h"
#include "daemon/service/systemd.h"

namespace wick {
namespace {

using Access = ControlServer::Access;
using Reply = ControlServer::Reply;
using Respond = ControlServer::Respond;

// The unit makes all but its own folders read-only.
Error with_sandbox_fix(Error error) {
  if (error.code == EROFS)
    error.fix += "; under systemd, add ReadWritePaths=DIRECTORY with `systemctl edit wickd`";
  return error;
}

}  // namespace

Result<Config> load_daemon_config(const std::optional<std::string>& file) {
  const std::string path = file.value_or(std::string(kDefaultConfigFile));
  if (!file && ::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return Config{};
  return load_config(path);
}

Service::Service(EventLoop& loop, std::optional<std::string> config_file, Config config, Store store)
    : loop_(loop),
      config_file_(std::move(config_file)),
      config_(std::move(config)),
      store_(std::move(store)) {}

Result<> Service::run(const std::optional<std::string>& config_file) {
  Config config = WICK_TRY(load_daemon_config(config_file));
  WICK_CHECK(check_host());
  const std::unique_ptr<EventLoop> loop = WICK_TRY(EventLoop::create());
  Store store = WICK_TRY(Store::open(config.storage.directory).map_error(with_sandbox_fix));
  // Threads inherit the signal mask, so the signals come before the service and its threads.
  std::optional<Service> service;
  const Fd signals =
      WICK_TRY(watch_signals(*loop, {SIGTERM, SIGINT, SIGHUP}, [&](const signalfd_siginfo& signal) {
        if (signal.ssi_signo == SIGHUP) {
          service->reload([](const Result<>&) {});
        } else {
          service->stop();
        }
      }));
  service.emplace(*loop, config_file, std::move(config), std::move(store));
  WICK_CHECK(service->start(start_bpf_sampler));
  loop->run();
  return service->outcome_;
}

Result<> Service::start(const Sampler::Start& start_sampler) {
  server_ = WICK_TRY(ControlServer::listen(loop_, config_.socket).map_error(with_sandbox_fix));
  WindowFiles::Losses lost = files_.recover(plan_memory(config_.budget.memory, possible_cpus()).window);
  watch_free_space();
  const PipelineListener listener{.window_changed = [this](const Window& window) { follow_window(window); },
                                  .window_filling = [this] { rotate_unasked(); },
                                  .made_progress = [this] { feed_watchdog(); }};
  const Recorder::Owner owner{listener, [this] { follow_clock(); },
                              [this] { return retention_.status().cpu_time; },
                              std::bind_front(&Retention::keep_around, &retention_)};
  recorder_ = WICK_TRY(Recorder::start(loop_, config_, owner, start_sampler));
  run_retention();
  recorder_->count_loss("storage", lost["storage"]);
  journal_losses_ = lost["journal"];
  controls_.emplace(loop_, *server_, *recorder_, config_);
  queries_.emplace(*server_, *recorder_, store_);
  add_requests();
  schedule_rotation();
  spdlog::info("wickd {} is sampling at {} Hz into {}; socket {}", version(), config_.sampling.frequency,
               config_.storage.directory, config_.socket);
  log_warnings();
  notify_systemd("READY=1");
  return {};
}

void Service::add_requests() {
  server_->handle("status", Access::kRead,
                  [this](const nlohmann::json&, const Respond& respond) { respond(Reply{status()}); });
  retention_.add_requests(*server_);
  server_->handle("rotate", Access::kAdmin, [this](const nlohmann::json&, const Respond& respond) {
    rotate([respond](const Result<StoredProfile>& stored) {
      respond(stored.map(
          [](const StoredProfile& profile) { return Reply{{{"profile", profile_fields(profile)}}}; }));
    });
  });
  server_->handle("reload", Access::kAdmin, [this](const nlohmann::json&, const Respond& respond) {
    reload([this, respond](const Result<>& outcome) {
      const std::string file = config_file_.value_or(std::string(kDefaultConfigFile));
      respond(outcome.map([&] { return Reply{{{"config", file}}}; }));
    });
  });
}

std::vector<HealthFinding> Service::findings() const {
  Vitals vitals = recorder_->vitals();
  vitals.rotation = config_.storage.rotate;
  vitals.storage_fault = storage_fault_;
  vitals.journal_fault = journal_fault_;
  vitals.lacks_reserve = lacks_reserve_;
  const RetentionStatus retention = retention_.status();
  vitals.retention_fault = retention.fault;
  vitals.kept_files_fill_store = retention.kept_bytes > config_.storage.max_size;
  vitals.memory_budget = config_.budget.memory;
  vitals.memory_limit = read_memory_limit();
  std::vector<HealthFinding> findings = examine(vitals);
  std::ranges::move(examine(read_rights()), std::back_inserter(findings));
  return findings;
}

nlohmann::json Service::status() const {
  Statistics statistics = recorder_->statistics();
  statistics.lost["journal"] = journal_losses_;
  statistics.features["storage"] = storage_fault_ ? "failing: " + storage_fault_->message : "on";
  statistics.features["journal"] = journal_fault_ ? "failing: " + journal_fault_->message : "on";
  const RetentionStatus retention = retention_.status();
  statistics.features["retention"] = retention.state;
  nlohmann::json fields = status_fields(config_, loop_.now() - started_, statistics, findings());
  fields["storage"] = retention;
  fields.update(controls_->fields());
  return fields;
}

// Only while drains are getting into the window. With it goes a line for `systemctl status`.
void Service::feed_watchdog() {
  if (loop_.now() < next_watchdog_ || !is_watched_by_systemd()) return;
  next_watchdog_ = loop_.now() + watchdog_interval();
  const std::vector<HealthFinding> all = findings();
  const auto failure = std::ranges::find(all, Level::kFailure, &HealthFinding::level);
  const std::string line = failure == all.end()
                               ? fmt::format("Sampling at {} Hz", recorder_->governor().pace().frequency)
                               : fmt::format("Unhealthy: {}: {}", failure->check, failure->state);
  notify_systemd("WATCHDOG=1\nSTATUS=" + printable(line));
}

void Service::log_warnings() const {
  for (const HealthFinding& finding : findings()) {
    if (finding.level == Level::kWarning)
      spdlog::warn(
          "{}", Error{fmt::format("{} is {}: {}", finding.check, finding.state, finding.effect), finding.fix}
                    .text());
  }
}

// On multiples of the interval, so that the files of different hosts and days line up.
void Service::schedule_rotation() {
  const auto into_window = WallClock::really_at(loop_.now()).time_since_epoch() % config_.storage.rotate;
  next_rotation_.set(config_.storage.rotate - into_window, [this] {
    rotate_unasked();
    schedule_rotation();
  });
}

void Service::rotate_unasked() {
  if (!stopping_) rotate([](const Result<StoredProfile>&) {});
}

void Service::run_retention() {
  const double cores =
      config_.sampling.adaptive ? recorder_->governor().budget().cores / 2 : Retention::kMostCores;
  retention_.run_with(config_.storage, recorder_->memory_plan().merge, cores);
}

void Service::follow_clock() {
  spdlog::info("the clock was stepped or the machine suspended; beginning a new window");
  rotate_unasked();
  schedule_rotation();
}

// A window that cannot be stored stays open, within its memory limit, and is tried again at the next
// rotation.
void Service::rotate(Rotated done) {
  recorder_->rotate([this, done = std::move(done)](const Profile& profile, std::string_view bytes) {
    const Result<StoredProfile> stored = files_.store(profile, bytes);
    loop_.post([this, done, stored] {
      run_retention();
      if (!stored && !storage_fault_) spdlog::error("{}", stored.error().text());
      if (stored && storage_fault_) spdlog::info("windows are being stored again");
      storage_fault_ = stored ? std::nullopt : std::optional(stored.error());
      if (!stored) recorder_->count_loss("rotations", 1);
      done(stored);
    });
    return stored.has_value();
  });
}

// On the window's thread, since it asks the disk.
void Service::watch_free_space() {
  const bool is_short = store_.reserve_shortfall().value_or(0) > 0;
  if (lacks_reserve_.exchange(is_short) == is_short) return;
  if (is_short) {
    spdlog::warn("less than 5% of the file system of {} is free; the store stops growing",
                 store_.directory());
  } else {
    spdlog::info("the file system of {} has enough free space again", store_.directory());
  }
}

// On the window's thread. The window after the last one never gets a length, and so leaves no journal.
void Service::follow_window(const Window& window) {
  watch_free_space();
  if (window.profile().duration.count() == 0) return;
  const Result<> outcome = files_.update(window.profile(), window.revision());
  if (std::exchange(journal_failed_, !outcome) != !outcome)
    loop_.post([this, outcome] { note_journal(outcome); });
}

void Service::note_journal(const Result<>& outcome) {
  journal_fault_ = outcome ? std::nullopt : std::optional(outcome.error());
  if (outcome) return;
  if (outcome.error().code != ENOENT) {
    spdlog::warn("a crash would lose the current window: {}", outcome.error().text());
    return;
  }
  spdlog::warn("{} or its journal has been deleted; continuing with a new one", config_.storage.directory);
  recorder_->count_loss("store_deleted", 1);
  rotate_unasked();  // Makes the folders again.
}

// Open waits and counters are first brought into the window, since the new configuration may end their
// recording.
void Service::reload(std::function<void(Result<>)> done) {
  const auto apply = [this, done = std::move(done)] {
    const Result<> outcome = apply_config_file();
    if (outcome) {
      spdlog::info("reloaded the configuration");
      log_warnings();
    } else {
      spdlog::error("keeping the old configuration: {}", outcome.error().text());
    }
    done(outcome);
  };
  recorder_->count_open_waits(apply);
}

Result<> Service::apply_config_file() {
  if (stopping_) return fail("wickd is stopping");
  const Config config = WICK_TRY(load_daemon_config(config_file_));
  WICK_CHECK(check_reloadable(config_, config));
  WICK_CHECK(recorder_->reconfigure(config));
  config_ = config;
  run_retention();
  schedule_rotation();
  return {};
}

void Service::stop() {
  if (std::exchange(stopping_, true)) return;
  notify_systemd("STOPPING=1");
  next_rotation_.cancel();
  retention_.stop();
  recorder_->stop_draining();
  controls_->traces().end("wickd stopped");
  rotate([this](const Result<StoredProfile>& stored) {
    if (stored) {
      spdlog::info("stored {} and stopped", stored->name);
    } else {
      outcome_ = fail(
          "the last window could not be stored, and will be recovered from its journal as far as possible: " +
              stored.error().message,
          stored.error().fix);
    }
    loop_.stop();
  });
}

}  // namespace wick
