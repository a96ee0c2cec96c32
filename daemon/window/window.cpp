#include "daemon/window/window.h"

#include <utility>

#include "daemon/kernel/host.h"
#include "daemon/window/rows.h"
#include "profile/profile_builder.h"

namespace wick {
namespace {

constexpr size_t kSymbolCacheBytes = size_t{24} << 20;

}  // namespace

struct Window::Contents {
  explicit Contents(SymbolCache& symbols) : rows(builder, symbols) {}

  ProfileBuilder builder{std::vector<Column>()};
  Rows rows;
};

Window::Window(Worker& worker, WindowSettings settings)
    : symbols_(worker, kSymbolCacheBytes), settings_(std::move(settings)) {
  begin_next();
}

Window::~Window() = default;

void Window::begin_next() {
  static const HostDescription host = describe_host();
  contents_ = std::make_unique<Contents>(symbols_);
  contents_->rows.set(settings_);
  Profile& profile = contents_->builder.profile();
  profile.default_column = "cpu";
  profile.start = end_;
  profile.period_type = {"cpu", "nanoseconds"};
  profile.period = 1'000'000'000 / settings_.frequency;
  profile.metadata.host = host.name;
  profile.metadata.kernel = host.kernel;
  profile.metadata.cpu_model = host.cpu_model;
  profile.metadata.rates = {{end_, settings_.frequency}};
}

void Window::change(WindowSettings settings) {
  if (settings.frequency != settings_.frequency) {
    contents_->builder.profile().metadata.rates.push_back({end(), settings.frequency});
  }
  settings_ = std::move(settings);
  contents_->rows.set(settings_);
}

const Profile& Window::profile() const { return contents_->builder.profile(); }
size_t Window::memory_bytes() const { return contents_->builder.memory_bytes(); }

Losses Window::add(const Drain& drain) {
  contents_->rows.add(drain.counts);
  symbols_.tidy();

  Profile& profile = contents_->builder.profile();
  profile.duration += drain.steady_time - std::exchange(steady_end_, drain.steady_time);
  end_ = drain.time;
  Losses lost = {{"names", symbols_.take_failures()}};
  record(drain.lost);
  record(lost);
  return lost;
}

void Window::record(const Losses& losses) {
  for (const auto& [cause, amount] : losses) {
    if (amount > 0) contents_->builder.profile().metadata.lost[cause] += amount;
  }
}

}  // namespace wick
