#include "daemon/containers/container_namer.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <ctime>

#include "base/abandonable.h"
#include "base/detached.h"
#include "daemon/containers/search_queue.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t kMostUsers = 32;
constexpr auto kTimeBetweenNotices = 1h;

// With that of other threads' abandonable calls, which only errs towards longer pauses.
std::chrono::nanoseconds cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1s + time.tv_nsec * 1ns + abandonable_cpu_time();
}

}  // namespace

NameSearcher search_in(std::vector<std::string> roots) {
  return [roots = std::move(roots)](std::span<WantedNames> wanted) {
    for (const std::string& root : roots) {
      if (std::ranges::all_of(wanted, [](const WantedNames& one) { return one.names.has_all_for(one.ids); }))
        return;
      search_names(root, wanted);
    }
  };
}

// One user's queue, and the thread that works it off.
class ContainerNamer::Searcher : public std::enable_shared_from_this<Searcher> {
 public:
  explicit Searcher(NameSearcher search) : search_(std::move(search)) {}

  bool add(const ContainerIds& ids, std::shared_ptr<NameSlot> slot) {
    const std::lock_guard lock(mutex_);
    is_running_ = is_running_ || run_detached([self = shared_from_this()] { self->run(); });
    changed_.notify_one();
    return is_running_ && queue_.add(ids, std::move(slot), Clock::now());
  }

  bool is_running() {
    const std::lock_guard lock(mutex_);
    return is_running_;
  }

  // Waits a moment for a search that is under way, so that the process does not exit beneath it.
  void stop() {
    std::unique_lock lock(mutex_);
    is_stopping_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, 200ms, [this] { return !is_running_; });
  }

 private:
  void run() {
    ::pthread_setname_np(::pthread_self(), "wick-names");
    std::unique_lock lock(mutex_);
    while (const std::optional<Clock::time_point> next = is_stopping_ ? std::nullopt : queue_.next_search()) {
      SearchQueue::Batch batch = queue_.take_due(Clock::now());
      if (batch.wanted.empty()) {
        changed_.wait_until(lock, *next);
        continue;
      }
      lock.unlock();
      const std::chrono::nanoseconds before = cpu_time();
      search_(batch.wanted);
      const std::chrono::nanoseconds cost = cpu_time() - before;
      lock.lock();
      if (!is_stopping_) report(queue_.finish(std::move(batch), cost, Clock::now()));
    }
    is_running_ = false;
    changed_.notify_all();
  }

  void report(std::span<const WantedNames> unnamed) {
    unnamed_ += unnamed.size();
    if (unnamed.empty() || Clock::now() < next_notice_) return;
    next_notice_ = Clock::now() + kTimeBetweenNotices;
    const auto& [ids, names, problem] = unnamed.front();
    spdlog::info("found no name for the {} ({} without one so far): {}",
                 ids.container.empty() ? "pod " + ids.pod : "container " + ids.container, unnamed_,
                 problem ? problem->message : "its runtime's files are gone, or not in a known place");
  }

  NameSearcher search_;
  std::mutex mutex_;
  std::condition_variable changed_;
  SearchQueue queue_;
  bool is_running_ = false;
  bool is_stopping_ = false;
  size_t unnamed_ = 0;
  Clock::time_point next_notice_;
};

ContainerNamer::~ContainerNamer() {
  for (const auto& [user, searcher] : searchers_) searcher->stop();
}

std::shared_ptr<const NameSlot> ContainerNamer::find(const ContainerIds& ids, uint64_t cgroup_id) {
  if (ids.is_empty()) return nullptr;
  auto found = recent_.extract(ids);
  if (!found) found = older_.extract(ids);
  Known known = found ? found.mapped() : Known();
  if (!known.slot || (cgroup_id > known.newest_cgroup && known.slot->has_found_nothing()))
    known.slot = start_search(ids);
  if (!known.slot) return nullptr;
  known.newest_cgroup = std::max(known.newest_cgroup, cgroup_id);
  if (recent_.size() >= kMostRemembered / 2) older_ = std::exchange(recent_, {});
  return (recent_[ids] = std::move(known)).slot;
}

std::shared_ptr<const NameSlot> ContainerNamer::start_search(const ContainerIds& ids) {
  if (!searchers_.contains(ids.user)) {
    if (searchers_.size() >= kMostUsers)
      std::erase_if(searchers_, [](const auto& one) { return !one.second->is_running(); });
    if (searchers_.size() < kMostUsers || ids.user == 0)
      searchers_[ids.user] = std::make_shared<Searcher>(search_);
  }
  const auto searcher = searchers_.find(ids.user);
  const auto slot = std::make_shared<NameSlot>();
  if (searcher != searchers_.end() && searcher->second->add(ids, slot)) return slot;
  if (!std::exchange(has_warned_, true))
    spdlog::warn("too many containers are waiting for their names, so some have only their ids");
  return nullptr;
}

}  // namespace wick
