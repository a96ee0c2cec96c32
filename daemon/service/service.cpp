#include "daemon/service/service.h"

#include <malloc.h>
#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <csignal>

#include "base/signals.h"
#include "base/version.h"
#include "daemon/kernel/host.h"
#include "daemon/service/replies.h"
#include "profile/pprof.h"

namespace wick {
namespace {

using Access = ControlServer::Access;
using Reply = ControlServer::Reply;
using Respond = ControlServer::Respond;

// A window that cannot be stored stays open, and is tried again, until it is this large.
constexpr size_t kMaxUnstoredBytes = size_t{32} << 20;

// The memory of a smaller window is kept for the next, since faulting it in again costs a tenth of a
// rotation.
constexpr size_t kLargeWindowBytes = size_t{8} << 20;

uint64_t samples_in(const Profile& profile) {
  uint64_t samples = 0;
  for (size_t i = 0; i < profile.samples.size(); ++i) samples += profile.values_of(i)[0];
  return samples;
}

WallTime time_field(const nlohmann::json& request, const char* name) {
  return WallTime(std::chrono::nanoseconds(request.at(name).get<int64_t>()));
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
  Store store = WICK_TRY(Store::open(config.storage.directory));
  Service service(*loop, config_file, std::move(config), std::move(store));
  const Fd signals =
      WICK_TRY(watch_signals(*loop, {SIGTERM, SIGINT, SIGHUP}, [&](const signalfd_siginfo& signal) {
        if (signal.ssi_signo == SIGHUP) {
          service.reload([](const Result<>&) {});
        } else {
          service.stop();
        }
      }));
  WICK_CHECK(service.start());
  loop->run();
  return service.outcome_;
}

Result<> Service::start() {
  server_ = WICK_TRY(ControlServer::listen(loop_, config_.socket));
  recorder_ = WICK_TRY(Recorder::start(loop_, config_));
  recorder_->count_loss("storage", 0);
  add_requests();
  schedule_rotation();
  spdlog::info("wickd {} is sampling at {} Hz into {}; socket {}", version(), config_.sampling.frequency,
               config_.storage.directory, config_.socket);
  ::sd_notify(0, "READY=1");
  return {};
}

void Service::add_requests() {
  server_->handle("status", Access::kRead, [this](const nlohmann::json&, const Respond& respond) {
    Statistics statistics = recorder_->statistics();
    statistics.features["storage"] = storage_state_;
    respond(Reply{status_fields(config_, started_, statistics)});
  });
  server_->handle("list", Access::kRead, [this](const nlohmann::json&, const Respond& respond) {
    respond(store_.list().map([](const auto& profiles) { return Reply{list_fields(profiles)}; }));
  });
  server_->handle("read", Access::kRead, [this](const nlohmann::json& request, const Respond& respond) {
    respond(store_.open_profile(request.at("name").get<std::string>()).map([](Fd file) {
      return Reply{nlohmann::json::object(), std::move(file)};
    }));
  });
  server_->handle("query", Access::kRead, [this](const nlohmann::json& request, const Respond& respond) {
    query(time_field(request, "since_ns"), time_field(request, "until_ns"), respond);
  });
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

// On multiples of the interval, so that the files of different hosts and days line up.
void Service::schedule_rotation() {
  loop_.cancel(next_rotation_);
  const auto into_window = std::chrono::system_clock::now().time_since_epoch() % config_.storage.rotate;
  next_rotation_ = loop_.after(config_.storage.rotate - into_window, [this] {
    rotate([](const Result<StoredProfile>&) {});
    schedule_rotation();
  });
}

void Service::rotate(Rotated done) {
  recorder_->with_window([this, storage = config_.storage, done = std::move(done)](Window& window) {
    loop_.post([this, done, stored = store_window(window, storage)] {
      const std::string state = stored ? "on" : "failing: " + stored.error().message;
      if (std::exchange(storage_state_, state) != state && !stored)
        spdlog::error("{}", stored.error().text());
      done(stored);
    });
  });
}

// On the window's thread.
Result<StoredProfile> Service::store_window(Window& window, const StorageConfig& storage) {
  const Profile& profile = window.profile();
  Result<StoredProfile> stored = store_.add(profile.start, profile.duration, encode_pprof(profile));
  if (const auto trimmed = store_.trim(storage.max_size, storage.max_age, window.end()); !trimmed) {
    spdlog::warn("{}", trimmed.error().text());
  }
  if (!stored && window.memory_bytes() < kMaxUnstoredBytes) return stored;
  if (!stored)
    loop_.post([this, samples = samples_in(profile)] { recorder_->count_loss("storage", samples); });
  const bool was_large = window.memory_bytes() > kLargeWindowBytes;
  window.begin_next();
  if (was_large) ::malloc_trim(0);
  return stored;
}

// The list and the open window are taken on the thread that rotates, so nothing is in both or in neither.
void Service::query(WallTime since, WallTime until, const Respond& respond) {
  recorder_->with_window([this, since, until, respond](const Window& window) {
    // A sample's time is cut to the second, so it can lie before the start of its window.
    const auto overlaps = [&](WallTime start, WallTime end) {
      return std::chrono::floor<std::chrono::seconds>(start) <= until && since <= end;
    };
    const auto answer = [&]() -> Result<Reply> {
      std::vector<StoredProfile> profiles = WICK_TRY(store_.list());
      std::erase_if(profiles,
                    [&](const StoredProfile& p) { return !overlaps(p.start, p.start + p.duration); });
      Reply reply{list_fields(profiles)};
      if (overlaps(window.profile().start, window.end())) {
        reply.body = WICK_TRY(memory_file(encode_pprof(window.profile())));
      }
      return reply;
    };
    loop_.post([respond, reply = std::make_shared<Result<Reply>>(answer())] { respond(std::move(*reply)); });
  });
}

// Open waits and counters are first brought into the window, since the new configuration may end their
// recording.
void Service::reload(std::function<void(Result<>)> done) {
  recorder_->with_window([this, done = std::move(done)](const Window&) {
    loop_.post([this, done] {
      const Result<> outcome = apply_config_file();
      if (outcome) {
        spdlog::info("reloaded the configuration");
      } else {
        spdlog::error("keeping the old configuration: {}", outcome.error().text());
      }
      done(outcome);
    });
  });
}

Result<> Service::apply_config_file() {
  if (stopping_) return fail("wickd is stopping");
  const Config config = WICK_TRY(load_daemon_config(config_file_));
  WICK_CHECK(check_reloadable(config_, config));
  WICK_CHECK(recorder_->reconfigure(config));
  config_ = config;
  schedule_rotation();
  return {};
}

void Service::stop() {
  if (std::exchange(stopping_, true)) return;
  ::sd_notify(0, "STOPPING=1");
  loop_.cancel(next_rotation_);
  recorder_->stop_draining();
  rotate([this](const Result<StoredProfile>& stored) {
    if (stored) {
      spdlog::info("stored {} and stopped", stored->name);
    } else {
      outcome_ = fail("the last window was lost: " + stored.error().message, stored.error().fix);
    }
    loop_.stop();
  });
}

}  // namespace wick
