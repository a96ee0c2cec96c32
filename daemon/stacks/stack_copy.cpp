#include "daemon/stacks/stack_copy.h"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>

namespace wick {

Mappings sort_mappings(std::vector<wick_mapping> mappings) {
  std::ranges::sort(mappings, {}, &wick_mapping::start);
  return std::make_shared<const std::vector<wick_mapping>>(std::move(mappings));
}

StackCopy::StackCopy(const wick_wait_record& wait, Mappings mappings)
    : walk_(wait.walk), mappings_(std::move(mappings)) {
  const __u64 pages = (wait.stack_top - wick_first_page(&walk_)) / WICK_PAGE_SIZE + 1;
  bytes_.resize(std::min<__u64>(pages, WICK_MAX_COPIED_PAGES) * WICK_PAGE_SIZE);
}

void StackCopy::read_from(pid_t thread) {
  // The red zone may lie in a page that is not mapped.
  for (const __u64 start :
       {wick_first_page(&walk_), walk_.registers[WICK_SP] / WICK_PAGE_SIZE * WICK_PAGE_SIZE}) {
    const iovec local{bytes_.data(), bytes_.size()};
    const iovec remote{reinterpret_cast<void*>(start), bytes_.size()};
    const ssize_t pages = ::process_vm_readv(thread, &local, 1, &remote, 1, 0) / WICK_PAGE_SIZE;
    if (pages <= 0) continue;
    first_page_ = start;
    present_ = UINT64_MAX >> (WICK_MAX_COPIED_PAGES - pages);
    return;
  }
}

void StackCopy::add_page(const wick_page_record& page) {
  const size_t start = size_t{page.number} * WICK_PAGE_SIZE;
  bytes_.resize(std::max(bytes_.size(), start + WICK_PAGE_SIZE));
  std::ranges::copy(page.bytes, &bytes_[start]);
  present_ |= uint64_t{1} << page.number;
}

void StackCopy::set_mappings(const wick_mappings_record& record) {
  walk_ = record.walk;
  first_page_ = record.first_page;
  mappings_ = sort_mappings({record.mappings, record.mappings + record.count});
}

const wick_mapping* StackCopy::mapping_at(uint64_t pc) const {
  if (!mappings_) return nullptr;
  const auto after = std::ranges::upper_bound(*mappings_, pc, {}, &wick_mapping::start);
  return after != mappings_->begin() && pc < std::prev(after)->end ? &*std::prev(after) : nullptr;
}

wick_end StackCopy::resume(std::vector<uint64_t>& frames, const wick_pool& pool,
                           const std::function<wick_file(uint32_t id)>& table_of) {
  const wick_stack_memory memory{first_page_, present_, bytes_.data()};
  const wick_mapping* mapping = mapping_at(walk_.pc);
  if (frames.empty() && mapping != nullptr) frames.push_back(wick_frame(mapping, walk_.pc));
  while (mapping != nullptr) {
    const wick_file file = table_of(mapping->file);
    if (file.state == WICK_TABLE_MISSING) return WICK_END_NOT_YET;
    const __u32* words =
        wick_pool_at(&pool, wick_find_rule(&pool, &file.table, wick_file_offset(mapping, walk_.pc)));
    if (file.state == WICK_TABLE_FAILED || words == nullptr) return WICK_END_TABLE_FAILED;
    wick_rule rule{};
    std::memcpy(&rule, words, sizeof(rule));
    met_python_ |= file.table.python != 0;
    const uint64_t low = walk_.registers[WICK_SP];
    const wick_end end = wick_step(&walk_, &memory, &rule);
    if (python_ && python_->weave(frames, low, walk_.registers[WICK_SP], WICK_MAX_FRAMES - frames.size()))
      return WICK_END_TOO_DEEP;
    if (end != WICK_END_NOT_YET) return end;
    if (frames.size() >= WICK_MAX_FRAMES) return WICK_END_TOO_DEEP;
    mapping = mapping_at(walk_.pc);
    if (mapping != nullptr) frames.push_back(wick_frame(mapping, walk_.pc));
  }
  return WICK_END_NO_MAPPING;
}

void StackCopy::append_python(std::vector<uint64_t>& frames) {
  if (python_) python_->append_rest(frames, WICK_MAX_FRAMES - frames.size());
}

}  // namespace wick
