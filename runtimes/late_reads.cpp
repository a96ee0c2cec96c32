#include "runtimes/late_reads.h"

#include <atomic>

#include "base/abandonable.h"
#include "base/background.h"
#include "runtimes/process_memory.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatience = 500ms;
constexpr size_t kMaxBytes = size_t{4} << 20;
constexpr size_t kMaxBytesOfAll = size_t{8} << 20;  // Past it, nothing more is read.

// Reads take at most a twentieth of a CPU, after a burst of a second. Each costs a thread and a process too.
constexpr int kEarnedIn = 20;
constexpr auto kMaxDebt = kEarnedIn * 1s;
constexpr auto kCostOfStarting = 200us;

std::atomic<size_t> bytes_of_all;
std::atomic<std::chrono::steady_clock::time_point> paid_until;
Background reads(256);

}  // namespace

LateRead::~LateRead() { bytes_of_all -= bytes_.size(); }

void LateRead::start(const wick_code_record& record) {
  {
    const std::lock_guard lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (is_reading_ || !bytes_.empty() || bytes_of_all >= kMaxBytesOfAll ||
        paid_until.load() > now + kMaxDebt)
      return;
    is_reading_ = true;
    began_ = now;
  }
  std::future<Result<>> job = reads.start(
      [self = shared_from_this(), read = runtime_of_kind(wick_kind_of_frame(record.id))->read_more,
       description = std::vector(record.description, record.description + record.size),
       memory = wick_process_memory{static_cast<pid_t>(record.tid)}]() -> Result<> {
        const auto room = std::make_unique_for_overwrite<std::array<uint8_t, kMaxBytes>>();
        size_t size = 0;
        timespec used{};
        run_abandonable([&] {
          size = read(description, memory, *room);
          ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
        });
        const auto cost =
            kCostOfStarting + std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
        paid_until = std::max(paid_until.load(), std::chrono::steady_clock::now()) + kEarnedIn * cost;
        self->finish(std::span(*room).first(size));
        return {};
      });
  if (job.wait_for(0s) == std::future_status::ready && !job.get()) finish({});
}

void LateRead::finish(Bytes bytes) {
  const std::lock_guard lock(mutex_);
  bytes_.assign(bytes.begin(), bytes.end());
  bytes_of_all += bytes.size();
  is_reading_ = false;
  finished_.notify_all();
}

Bytes LateRead::await() const {
  std::unique_lock lock(mutex_);
  finished_.wait_until(lock, began_ + kPatience, [this] { return !is_reading_; });
  return bytes_;
}

std::shared_ptr<const LateRead> LateReads::start(const wick_code_record& record) {
  const Runtime* const runtime = runtime_of_kind(wick_kind_of_frame(record.id));
  const auto key = ByteReader(Bytes(record.description, record.size)).read<uint64_t>();
  if (runtime == nullptr || runtime->read_more == nullptr || key == 0) return nullptr;
  Entry& entry = entries_[key];
  entry.is_used = true;
  entry.read->start(record);
  return entry.read;
}

void LateReads::forget_unused() {
  absl::erase_if(entries_, [](auto& item) {
    return !std::exchange(item.second.is_used, false) && item.second.read.use_count() == 1;
  });
}

}  // namespace wick
