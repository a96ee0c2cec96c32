#include "runtimes/late_reads.h"

#include <semaphore>

#include "base/abandonable.h"
#include "base/background.h"
#include "runtimes/process_memory.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kPatience = 500ms;
constexpr size_t kMaxBytes = size_t{4} << 20;
constexpr size_t kMaxBytesOfAll = size_t{8} << 20;  // Past it, nothing more is read.

// Reads take at most a twentieth of a CPU, after a burst of a second. Each costs a thread and a process too.
constexpr int kEarnedIn = 20;
constexpr auto kMaxDebt = kEarnedIn * 1s;
constexpr auto kCostOfStarting = 200us;

std::atomic<size_t> bytes_of_all;
std::atomic<Clock::time_point> paid_until;
Background reads(256);
std::counting_semaphore<> turns(4);  // Each takes kMaxBytes.

bool may_read() { return bytes_of_all < kMaxBytesOfAll && paid_until.load() <= Clock::now() + kMaxDebt; }

std::vector<uint8_t> read_more(const Runtime& runtime, Bytes description, pid_t thread) {
  if (!turns.try_acquire_for(kPatience)) return {};
  const auto room = std::make_unique_for_overwrite<std::array<uint8_t, kMaxBytes>>();
  size_t size = 0;
  timespec used{};
  if (may_read()) {
    run_abandonable([&] {
      size = runtime.read_more(description, {thread}, *room);
      ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    });
  }
  const auto cost =
      kCostOfStarting + std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
  paid_until = std::max(paid_until.load(), Clock::now()) + kEarnedIn * cost;
  turns.release();
  return {room->begin(), room->begin() + size};
}

}  // namespace

LateRead::~LateRead() { bytes_of_all -= bytes_.size(); }

void LateRead::start(const wick_code_record& record) {
  {
    const std::lock_guard lock(mutex_);
    if (is_reading_ || !bytes_.empty()) return;
    is_reading_ = true;
    began_ = Clock::now();
  }
  if (!may_read()) return finish({});
  std::future<Result<>> job = reads.start(
      [self = shared_from_this(), runtime = runtime_of_kind(wick_kind_of_frame(record.id)),
       thread = record.tid,
       description = std::vector(record.description, record.description + record.size)]() -> Result<> {
        self->finish(read_more(*runtime, description, static_cast<pid_t>(thread)));
        return {};
      });
  if (job.wait_for(0s) == std::future_status::ready && !job.get()) finish({});
}

void LateRead::finish(std::vector<uint8_t> bytes) {
  const std::lock_guard lock(mutex_);
  if (bytes_of_all + bytes.size() <= kMaxBytesOfAll && !bytes.empty()) {
    bytes_of_all += bytes.size();
    bytes_ = std::move(bytes);
  } else {
    count_failure();
  }
  is_reading_ = false;
  finished_.notify_all();
}

Bytes LateRead::await() const {
  std::unique_lock lock(mutex_);
  if (!finished_.wait_until(lock, began_ + kPatience, [this] { return !is_reading_; })) count_failure();
  return bytes_;
}

std::shared_ptr<const LateRead> LateReads::start(const wick_code_record& record) {
  const Runtime* const runtime = runtime_of_kind(wick_kind_of_frame(record.id));
  const auto key = ByteReader(Bytes(record.description, record.size)).read<uint64_t>();
  if (runtime == nullptr || runtime->read_more == nullptr || key == 0) return nullptr;
  Entry& entry = entries_[key];
  if (!entry.read) entry.read = std::make_shared<LateRead>(failures_);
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
