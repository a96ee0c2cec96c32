#include "daemon/kernel/feed.h"

#include <spdlog/spdlog.h>

#include <atomic>

#include "bpf/skeleton.h"
#include "daemon/kernel/programs.h"
#include "daemon/kernel/records.h"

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
  const Result<> emptied = for_each_entry<wick_count_key, wick_count>(
      bpf_map__fd(ended % 2 == 1 ? maps.odd_counts : maps.even_counts), bpf_map_lookup_and_delete_batch,
      [this](const auto& key, const auto& value) { counts_.push_back({WICK_RECORD_COUNT, key, value}); });
  if (!emptied) spdlog::error("counts are left for a later drain: {}", emptied.error().text());
  return std::exchange(counts_, {});
}

}  // namespace wick
