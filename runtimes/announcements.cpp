#include "runtimes/announcements.h"

#include <algorithm>
#include <cstring>

#include "bpf/runtimes/engine/interface.h"
#include "runtimes/process_memory.h"

namespace {

// Past these, frames have no names.
constexpr size_t kMaxRecords = 4096;
constexpr size_t kMaxWords = (size_t{2} << 20) / sizeof(uint64_t);

static_assert(offsetof(wick_description, words) == offsetof(wick_code_record, description));

size_t words_of(const wick_code_record& record) {
  return (offsetof(wick_code_record, description) + record.size + 7) / 8;
}

}  // namespace

wick_announcements::wick_announcements() : words_(std::make_unique_for_overwrite<uint64_t[]>(kMaxWords)) {
  ids_.reserve(kMaxRecords);
}

bool wick_announcements::has(uint64_t id) const { return std::ranges::binary_search(ids_, id); }

wick_code_record& wick_announcements::record_at(size_t word) const {
  return *reinterpret_cast<wick_code_record*>(&words_[word]);
}

wick_code_record* wick_announcements::room_for(wick_record_type type, uint64_t id, pid_t thread) {
  if (has(id) || ids_.size() == kMaxRecords || used_ + sizeof(wick_code_record) / 8 > kMaxWords)
    return nullptr;
  wick_code_record& record = record_at(used_);
  record.type = type;
  record.id = id;
  record.tid = thread;
  return &record;
}

void wick_announcements::keep(size_t size) {
  if (size == 0) return;
  wick_code_record& record = record_at(used_);
  record.size = size;
  used_ += words_of(record);
  ids_.insert(std::ranges::lower_bound(ids_, record.id), record.id);
}

std::vector<const wick_code_record*> wick_announcements::records() const {
  std::vector<const wick_code_record*> records;
  for (size_t at = 0; at < used_; at += words_of(record_at(at))) records.push_back(&record_at(at));
  return records;
}

int wick_announce(wick_walker* w, wick_record_type type, __u64 id, __u64 /*content*/) {
  if (wick_code_record* record = w->announcements->room_for(type, id, w->memory->thread)) {
    const wick_description& description = w->step.description;
    const size_t size = std::min<size_t>(description.size, sizeof(description.words));
    std::memcpy(record->description, description.words, size);
    w->announcements->keep(size);
  }
  return w->announcements->has(id) ? 1 : 0;
}
