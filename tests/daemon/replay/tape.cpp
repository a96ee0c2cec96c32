#include "tests/daemon/replay/tape.h"

#include <sys/syscall.h>
#include <sys/uio.h>

#include <atomic>
#include <cstring>
#include <fstream>
#include <stdexcept>

#include "base/fd.h"
#include "daemon/kernel/records.h"

namespace wick::test {
namespace {

// Each entry is its kind, its size and so many bytes.
constexpr char kStart = 's';
constexpr char kRecord = 'r';
constexpr char kBatch = 'b';
constexpr char kDescribed = 'd';
constexpr char kCredited = 'c';

template <typename Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

template <typename Element>
std::string bytes_of(const std::vector<Element>& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(Element)};
}

void append(std::string& tape, char kind, std::string_view bytes) {
  tape.append(1, kind).append(bytes_of(bytes.size())).append(bytes);
}

// One read of a process's memory. The bytes follow it.
struct MemoryRead {
  int64_t tid;
  const void* address;
  size_t wanted;
  ssize_t size;
};

// Memory is read where nothing may be allocated or locked, so `reads` has its room from the start.
struct MemoryTape {
  enum class Mode { kOff, kRecording, kReplaying };
  std::atomic<Mode> mode = Mode::kOff;
  std::string reads;
  std::atomic<size_t> used = 0;

  void record(const MemoryRead& read, const void* bytes) {
    const size_t size = std::max<ssize_t>(read.size, 0);
    const size_t at = used.fetch_add(sizeof(read) + size);
    if (at + sizeof(read) + size > reads.size()) std::abort();
    std::memcpy(&reads[at], &read, sizeof(read));
    std::memcpy(&reads[at + sizeof(read)], bytes, size);
  }

  // The first such read that has not been played yet.
  ssize_t replay(const MemoryRead& wanted, void* bytes) {
    for (size_t at = 0; at < reads.size();) {
      MemoryRead read{};
      std::memcpy(&read, &reads[at], sizeof(read));
      const size_t size = std::max<ssize_t>(read.size, 0);
      if (std::memcmp(&read, &wanted, offsetof(MemoryRead, size)) == 0) {
        std::memset(&reads[at], 0, sizeof(read.tid));
        std::memcpy(bytes, &reads[at + sizeof(read)], size);
        return read.size;
      }
      at += sizeof(read) + size;
    }
    return -1;
  }
} memory;

}  // namespace

TeeFeed::TeeFeed(Feed& feed, std::string folder, EventLoop::Clock::time_point start)
    : feed_(feed), folder_(std::move(folder)) {
  // The recording is named from the copy too, since other programs' BPF code comes and goes.
  std::ofstream(folder_ + "/kallsyms") << std::ifstream(feed.kernel_symbols()).rdbuf();
  append(tape_, kStart, bytes_of(start) + bytes_of(feed.control().wall_clock_offset));
  memory.reads.assign(size_t{16} << 20, '\0');
  memory.used = 0;
  memory.mode = MemoryTape::Mode::kRecording;
}

TeeFeed::~TeeFeed() {
  memory.mode = MemoryTape::Mode::kOff;
  std::ofstream(folder_ + "/feed") << tape_;
  std::ofstream(folder_ + "/memory") << memory.reads.substr(0, memory.used);
}

void TeeFeed::set_reader(Reader reader) {
  feed_.set_reader(
      [this, reader = std::move(reader)](wick_record_type type, const void* record, size_t size) {
        append(tape_, kRecord, {static_cast<const char*>(record), size});
        reader(type, record, size);
      });
}

FeedBatch TeeFeed::take_counts(bool begin_new_epoch) {
  FeedBatch batch = feed_.take_counts(begin_new_epoch);
  append(tape_, kBatch,
         bytes_of(batch.time) + bytes_of(batch.epoch) + bytes_of(batch.lost) + bytes_of(batch.has_sizes) +
             bytes_of(batch.counts));
  return batch;
}

std::string TeeFeed::describe_open_waits(wick_scan purpose) {
  std::string output = feed_.describe_open_waits(purpose);
  append(tape_, kDescribed, output);
  return output;
}

std::vector<wick_open_count_record> TeeFeed::report_open_waits(wick_scan purpose) {
  std::vector<wick_open_count_record> records = feed_.report_open_waits(purpose);
  append(tape_, kCredited, bytes_of(records));
  return records;
}

ReplayedFeed::ReplayedFeed(std::string folder)
    : folder_(std::move(folder)), tape_(read_file(folder_ + "/feed", SIZE_MAX).value()), rest_(tape_) {
  std::string_view entry = play_until(kStart);
  start = take<EventLoop::Clock::time_point>(entry);
  wall_clock_offset = take<int64_t>(entry);
  memory.reads = read_file(folder_ + "/memory", SIZE_MAX).value();
  memory.mode = MemoryTape::Mode::kReplaying;
}

ReplayedFeed::~ReplayedFeed() { memory.mode = MemoryTape::Mode::kOff; }

// Gives the reader the records that came before the next answer, and returns that.
std::string_view ReplayedFeed::play_until(char kind) {
  while (true) {
    const auto found = take<char>(rest_);
    const auto size = take<size_t>(rest_);
    const std::string_view entry = rest_.substr(0, size);
    rest_.remove_prefix(entry.size());
    if (found == kind) return entry;
    if (found != kRecord)
      throw std::runtime_error("the replay asks for something else than the recording did");
    std::vector<uint64_t> aligned(size / sizeof(uint64_t) + 1);
    entry.copy(reinterpret_cast<char*>(aligned.data()), size);
    reader_(static_cast<wick_record_type>(aligned[0] & UINT32_MAX), aligned.data(), size);
  }
}

FeedBatch ReplayedFeed::take_counts(bool) {
  std::string_view entry = play_until(kBatch);
  FeedBatch batch;
  batch.time = take<decltype(batch.time)>(entry);
  batch.epoch = take<decltype(batch.epoch)>(entry);
  batch.lost = take<decltype(batch.lost)>(entry);
  batch.has_sizes = take<bool>(entry);
  batch.counts = take_many<wick_count_record>(entry);
  return batch;
}

std::string ReplayedFeed::describe_open_waits(wick_scan) { return std::string(play_until(kDescribed)); }

std::vector<wick_open_count_record> ReplayedFeed::report_open_waits(wick_scan) {
  std::string_view entry = play_until(kCredited);
  return take_many<wick_open_count_record>(entry);
}

}  // namespace wick::test

// The daemon reads one range at a time.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t process_vm_readv(pid_t tid, const iovec* local, unsigned long locals, const iovec* remote,
                                    unsigned long remotes, unsigned long flags) noexcept {
  using wick::test::memory;
  using Mode = wick::test::MemoryTape::Mode;
  wick::test::MemoryRead read{tid, remote->iov_base, remote->iov_len, 0};
  if (memory.mode == Mode::kReplaying) return memory.replay(read, local->iov_base);
  read.size = ::syscall(SYS_process_vm_readv, tid, local, locals, remote, remotes, flags);
  if (memory.mode == Mode::kRecording) memory.record(read, local->iov_base);
  return read.size;
}
