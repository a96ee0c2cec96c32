#include "daemon/window/window.h"

#include <algorithm>
#include <array>

#include "daemon/kernel/host.h"
#include "daemon/window/locations.h"
#include "profile/profile_builder.h"

namespace wick {
namespace {

constexpr size_t kSymbolCacheBytes = size_t{24} << 20;

}  // namespace

struct Window::Contents {
  explicit Contents(SymbolCache& symbols) : locations(builder, symbols) {}

  ProfileBuilder builder{{{"samples", "count"}, {"cpu", "nanoseconds"}}};
  Locations locations;
};

Window::Window(Worker& worker, WallTime start, WindowSettings settings)
    : symbols_(worker, kSymbolCacheBytes), settings_(std::move(settings)) {
  begin(start);
}

Window::~Window() = default;

void Window::begin(WallTime start) {
  static const HostDescription host = describe_host();
  contents_ = std::make_unique<Contents>(symbols_);
  Profile& profile = contents_->builder.profile();
  profile.default_column = "cpu";
  profile.start = start;
  profile.period_type = {"cpu", "nanoseconds"};
  profile.period = 1'000'000'000 / settings_.frequency;
  profile.metadata.host = host.name;
  profile.metadata.kernel = host.kernel;
  profile.metadata.cpu_model = host.cpu_model;
  profile.metadata.rates = {{start, settings_.frequency}};
}

void Window::begin_next() { begin(end()); }

void Window::change(WindowSettings settings) {
  if (settings.frequency != settings_.frequency) {
    contents_->builder.profile().metadata.rates.push_back({end(), settings.frequency});
  }
  settings_ = std::move(settings);
}

const Profile& Window::profile() const { return contents_->builder.profile(); }
WallTime Window::end() const { return profile().start + profile().duration; }
size_t Window::memory_bytes() const { return contents_->builder.memory_bytes(); }

LabelSetId Window::labels_of(const Count& count) {
  ProfileBuilder& builder = contents_->builder;
  std::vector<Label> labels = {{.key = builder.string("pid"), .number = count.key.pid},
                               {.key = builder.string("tid"), .number = count.key.tid}};
  const auto add_text = [&](std::string_view key, std::string_view text) {
    if (!text.empty()) labels.push_back({.key = builder.string(key), .text = builder.string(text)});
  };
  add_text("comm", count.key.comm);
  add_text("thread", count.key.thread);
  if (count.program) add_text("exe", count.program->path());
  add_text("unwind", count.why_broken());
  for (const auto& [key, text] : settings_.labels) add_text(key, text);
  return builder.label_set(labels);
}

Losses Window::add(const Drain& drain) {
  contents_->locations.learn(drain.counts);
  for (const Count& count : drain.counts) {
    const std::array values = {static_cast<int64_t>(count.value.samples),
                               static_cast<int64_t>(count.value.nanoseconds)};
    contents_->builder.add({contents_->locations.stack_of(count), labels_of(count), count.key.second},
                           values);
  }
  symbols_.tidy();

  Profile& profile = contents_->builder.profile();
  profile.duration = std::max(profile.duration, drain.time - profile.start);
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
