#include "daemon/window/window.h"

#include <malloc.h>

#include <algorithm>
#include <utility>

#include "base/units.h"
#include "daemon/kernel/host.h"
#include "daemon/window/gauge_rows.h"
#include "daemon/window/open_stalls.h"
#include "daemon/window/parked_rows.h"
#include "daemon/window/rows.h"
#include "daemon/window/typical_stack.h"
#include "profile/history.h"
#include "profile/profile_builder.h"
#include "profile/transform/label_facts.h"
#include "profile/transform/resample.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// The memory limit is checked after so many.
constexpr size_t kCountsAtOnce = 4096;

// A longer running stall gets the stack of its end. Each snapshot asks again, and a window can last for days.
constexpr std::chrono::seconds kEnoughForAStack{60};

// The memory of a smaller window is kept for the next, since faulting it in again costs a tenth of a
// rotation.
constexpr size_t kLargeWindowBytes = size_t{8} << 20;

}  // namespace

struct Window::Contents {
  Contents(Profile profile, SymbolCache& symbols) : builder(std::move(profile)), rows(builder, symbols) {}

  ProfileBuilder builder;
  Rows rows;
  Revision::Changes changes;
  size_t history_limit = 1024;  // Of rates and episodes. A window can stay open for days.
};

Window::Window(Worker& worker, WallTime start, std::chrono::steady_clock::time_point steady_start)
    : symbols_(worker, SIZE_MAX),
      end_(start),
      steady_end_(steady_start),
      open_(std::make_unique<OpenStalls>(symbols_, settings_)),
      parked_(std::make_unique<ParkedRows>()),
      gauges_(std::make_unique<GaugeRows>()) {
  begin_next();
}

Window::~Window() = default;

const Profile& Window::profile() const { return contents_->builder.profile(); }
Metadata& Window::metadata() { return contents_->builder.profile().metadata; }
size_t Window::memory_bytes() const {
  return contents_bytes() + open_->memory_bytes() + parked_->memory_bytes() + gauges_->memory_bytes();
}

// The limit leaves the open stalls out, so that reading cannot end a window or thin it.
size_t Window::contents_bytes() const {
  return contents_->builder.memory_bytes() + contents_->rows.memory_bytes();
}

Revision Window::revision() const {
  Revision revision(revision_);
  revision.changes = contents_->changes;
  revision.open = &open_->waits();
  return revision;
}

std::string Window::encode_with_open_waits() const {
  Profile answer = with_open_waits(profile(), open_->waits());
  gauges_->add_open(answer, end_);
  parked_->label(answer);
  return encode_quickly(answer);
}

bool Window::has_begun_to_fill() {
  return contents_bytes() > memory_limit_ / 5 * 3 && profile().duration >= 2s &&
         !std::exchange(is_filling_, true);
}

std::optional<Window::Stored> Window::store(const StoreJob& job) {
  const std::chrono::nanoseconds length = profile().duration;
  const bool was_boosted = std::ranges::count(metadata().episodes, EpisodeKind::kBoost, &Episode::kind) > 0;
  const bool is_limited = allowance_ && !was_boosted;
  Fitted fitted;
  const auto store_labelled = [&] {
    fitted = encode_within(profile(), is_limited ? allowance_->for_window(length) : SIZE_MAX,
                           profile().start.time_since_epoch().count());
    return job(profile(), fitted.bytes);
  };
  if (!parked_->label_to_store(contents_->builder.profile(), store_labelled)) return std::nullopt;
  if (is_limited) allowance_->spend(length, fitted.bytes.size());
  const bool was_large = contents_bytes() > kLargeWindowBytes;
  begin_next();
  is_filling_ = false;
  if (was_large) ::malloc_trim(0);
  return Stored{fitted.full_size, fitted.rows_folded, fitted.stalls_folded, was_boosted,
                parked_->parked_places()};
}

void Window::set_memory_limits(size_t window, size_t symbol_cache) {
  memory_limit_ = window;
  symbols_.set_limit(symbol_cache);
}

void Window::replace(Profile profile) {
  contents_.reset();
  contents_ = std::make_unique<Contents>(std::move(profile), symbols_);
  contents_->rows.set(settings_);
  gauges_->describe_in(contents_->rows);
  ++revision_;
}

void Window::begin_next() {
  static const HostDescription host = describe_host();
  const ClockJump jump = std::exchange(jump_, {});
  end_ += jump.total();
  open_->shift(jump.total());
  gauges_->shift(jump.total());
  replace({.default_column = std::string(kColumns.cpu.name),
           .start = end_,
           .period_type = kColumns.cpu.column(),
           .metadata = {.host = host.name, .kernel = host.kernel, .cpu_model = host.cpu_model}});
  change(sampling_);
  if (jump.suspended > 0ns) add({EpisodeKind::kSuspend, end_ - jump.suspended, jump.suspended});
  if (jump.stepped != 0ns)
    add({EpisodeKind::kClockStep, end_, {}, (jump.stepped > 0ns ? "+" : "") + format_duration(jump.stepped)});
}

void Window::note(const ClockJump& jump) {
  jump_.suspended += jump.suspended;
  jump_.stepped += jump.stepped;
}

void Window::change(WindowSettings settings) {
  if (settings.has_lines != settings_.has_lines) symbols_.set_lines(settings.has_lines);
  settings_ = std::move(settings);
  contents_->rows.set(settings_);
  gauges_->describe_in(contents_->rows);
}

void Window::change(const Sampling& sampling) {
  sampling_ = sampling;
  if (sampling.episode == EpisodeKind::kPause) gauges_->end_all(end_, contents_->rows);
  if (sampling.frequency == 0) return;
  std::vector<RateChange>& rates = metadata().rates;
  if (rates.empty()) {
    contents_->builder.profile().period = 1'000'000'000 / sampling.frequency;
  } else if (rates.back().frequency == sampling.frequency && rates.back().threshold == sampling.threshold &&
             rates.back().stall == sampling.stall) {
    return;
  }
  rates.push_back(
      {rates.empty() ? profile().start : end_, sampling.frequency, sampling.threshold, sampling.stall});
}

void Window::add(Episode episode) {
  std::vector<Episode>& episodes = metadata().episodes;
  const auto last = std::find_if(episodes.rbegin(), episodes.rend(),
                                 [&](const Episode& other) { return other.kind == episode.kind; });
  if (episode.length > 0ns && last != episodes.rend() && last->end() == episode.start) {
    last->length += episode.length;
  } else {
    episodes.push_back(std::move(episode));
  }
}

Losses Window::add(const Drain& drain) {
  const std::chrono::nanoseconds length = drain.time - std::exchange(steady_end_, drain.time);
  if (sampling_.episode) add({*sampling_.episode, end_, length});
  contents_->builder.profile().duration += length;
  end_ += length;

  const uint64_t stalls_before = loss_of(profile(), kFoldedStalls);
  const size_t folded = add_counts(drain);
  if (sampling_.episode != EpisodeKind::kPause) gauges_->take(drain, end_, contents_->rows);
  const uint64_t stalls_folded = loss_of(profile(), kFoldedStalls) - stalls_before;
  if (const std::optional<size_t> first = contents_->rows.take_first_changed())
    contents_->changes = {contents_->changes.count + 1, *first};
  Losses lost = {{"names", symbols_.take_failures()}};
  follow_open_stalls(drain);
  drain.released.clear();
  symbols_.tidy();
  const auto history = [this] { return metadata().rates.size() + metadata().episodes.size(); };
  if (history() > contents_->history_limit) {
    thin_history(metadata(), std::max<std::chrono::seconds>(
                                 1min, std::chrono::floor<std::chrono::minutes>(profile().duration / 256)));
    contents_->history_limit = std::max(contents_->history_limit, 2 * history());
    ++revision_;
  }

  record(drain.lost);
  record(lost);
  lost["detail"] = folded;
  lost[std::string(kFoldedStalls)] = stalls_folded;
  return lost;
}

// Returns how many rows were folded to make room.
size_t Window::add_counts(const Drain& drain) {
  size_t folded = 0;
  std::vector<Count> running;  // They come last, since their stacks are those of CPU samples.
  std::span<const Count> counts = drain.counts;
  do {
    const std::span<const Count> some = counts.first(std::min(counts.size(), kCountsAtOnce));
    counts = counts.subspan(some.size());
    contents_->rows.set_traces(drain.traces);
    contents_->rows.learn(some);
    for (const Count& count : some) {
      if (count.key.kind == WICK_KIND_OVERRUN) {
        running.push_back(count);
      } else {
        contents_->rows.add(count);
      }
      if (count.key.kind == WICK_KIND_BLOCKED && count.stall.began != 0)
        parked_->note_place(count.key.tid, count.stall);
    }
    if (contents_bytes() > memory_limit_) folded += shrink();
  } while (!counts.empty());
  const std::vector<std::optional<StackId>> stacks = stacks_for(running);
  for (size_t i = 0; i < running.size(); ++i) contents_->rows.add(running[i], stacks[i]);
  return folded;
}

std::vector<std::optional<StackId>> Window::stacks_for(std::span<const Count> running) const {
  if (running.empty()) return {};
  std::vector<ThreadStretch> wanted;
  WallTime earliest = WallTime::max();
  for (const Count& count : running) {
    TimeSpan stretch = stretch_of(count);
    stretch.first = std::max(stretch.first, stretch.last - kEnoughForAStack);
    earliest = std::min(earliest, stretch.first);
    wanted.push_back({count.key.tid, stretch});
  }
  return typical_stacks(profile(), contents_->rows.first_row_of(second_of(earliest)), wanted);
}

void Window::follow_open_stalls(const Drain& drain) {
  if (!settings_.has_waits || sampling_.episode == EpisodeKind::kPause) {
    open_->clear();  // No count would tell of their end.
    return;
  }
  open_->follow(drain, profile(), std::bind_front(&Window::stacks_for, this));
  symbols_.take_failures();  // Those names are asked for again when the stalls are counted.
}

// To well below the limit, so that the work is spread over as many new rows as it has handled.
size_t Window::shrink() {
  const size_t rows = profile().samples.size();
  const double share = 0.4 * static_cast<double>(memory_limit_) / static_cast<double>(contents_bytes());
  parked_->label_to_resample(contents_->builder.profile());  // Their detail goes first.
  replace(resample(profile(), static_cast<size_t>(share * static_cast<double>(rows)),
                   end_.time_since_epoch().count() + revision_));
  return rows - profile().samples.size();
}

void Window::record(const Losses& losses) {
  for (const auto& [cause, amount] : losses) {
    if (amount > 0) metadata().lost[cause] += amount;
  }
}

}  // namespace wick
