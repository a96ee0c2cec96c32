#include "daemon/kernel/feed.h"

#include <bpf/bpf.h>
#include <spdlog/spdlog.h>

#include <array>
#include <atomic>
#include <cstring>

#include "bpf/skeleton.h"
#include "daemon/kernel/programs.h"

namespace wick {

Result<std::unique_ptr<Feed>> Feed::open(const Programs& programs, Reader reader) {
  std::unique_ptr<Feed> feed(new Feed(programs, std::move(reader)));
  const auto read = [](void* context, void* record, size_t) {
    Feed& self = *static_cast<Feed*>(context);
    const auto type = static_cast<wick_record_type>(*static_cast<const __u32*>(record));
    if (type == WICK_RECORD_COUNT) {
      self.counts_.push_back(*static_cast<const wick_count_record*>(record));
    } else {
      self.reader_(type, record);
    }
    return 0;
  };
  feed->ring_ = ring_buffer__new(feed->fd(), read, feed.get(), nullptr);
  if (feed->ring_ == nullptr) return fail_errno("cannot map the BPF ring buffer");
  return feed;
}

Feed::~Feed() { ring_buffer__free(ring_); }

int Feed::fd() const { return bpf_map__fd(programs_.skeleton().maps.ring); }

void Feed::read_ring() { ring_buffer__consume(ring_); }

uint32_t Feed::epoch() const { return programs_.control().turn >> 1; }

std::vector<wick_count_record> Feed::drain(bool begin_new_epoch) {
  const std::atomic_ref turn(programs_.control().turn);
  const __u32 ended = turn.load();
  turn.store((ended ^ 1) + (begin_new_epoch ? 2 : 0));
  programs_.wait_for_visits();
  // A visit of the new turn may hold a place in the ring ahead of the old turn's last records, and hide them.
  programs_.wait_for_visits();
  read_ring();
  const auto& maps = programs_.skeleton().maps;
  empty_map(bpf_map__fd(ended % 2 == 1 ? maps.odd_counts : maps.even_counts));
  return std::exchange(counts_, {});
}

void Feed::empty_map(int map) {
  // Small, because the kernel takes no sample on this CPU during the call.
  constexpr size_t kBatch = 128;
  std::array<wick_count_key, kBatch> keys;
  std::array<wick_count, kBatch> values;
  __u32 position = 0;
  for (int error = 0; error == 0;) {
    __u32 size = kBatch;
    error = bpf_map_lookup_and_delete_batch(map, &position, &position, keys.data(), values.data(), &size,
                                            nullptr);
    if (error != 0 && error != -ENOENT) {
      spdlog::error("{}", fail_errno("cannot drain the counts", {}, -error).value().text());
      return;
    }
    for (size_t i = 0; i < size; ++i) counts_.push_back({WICK_RECORD_COUNT, keys[i], values[i]});
  }
}

}  // namespace wick
