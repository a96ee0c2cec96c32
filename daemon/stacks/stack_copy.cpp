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
    : walk_(wait.walk), own_stack_(wait.own_stack), mappings_(std::move(mappings)) {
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
  own_stack_ = record.own_stack;
  first_page_ = record.first_page;
  mappings_ = sort_mappings({record.mappings, record.mappings + record.count});
}

const wick_mapping* StackCopy::mapping_at(uint64_t pc) const {
  if (!mappings_) return nullptr;
  const auto after = std::ranges::upper_bound(*mappings_, pc, {}, &wick_mapping::start);
  return after != mappings_->begin() && pc < std::prev(after)->end ? &*std::prev(after) : nullptr;
}

// Before the last of `frames`. Returns whether some had to be left out.
bool StackCopy::weave_python(std::vector<uint64_t>& frames, const wick_weave_span& span) {
  if (!python_) return false;
  const uint64_t native = frames.back();
  frames.pop_back();
  const bool is_cut = python_->weave(frames, span);
  frames.push_back(native);
  return is_cut;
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
    const bool is_interpreter = file.table.python != 0;
    met_python_ |= is_interpreter;
    const uint64_t low = walk_.registers[WICK_SP];
    const bool is_gap_next = wick_step_leaves_gap(&walk_, &rule) != 0;
    const wick_end end = wick_step(&walk_, &memory, &rule);
    if (weave_python(frames, {walk_.first_sp, low, is_interpreter ? walk_.registers[WICK_SP] : low}))
      return WICK_END_TOO_DEEP;
    if (is_gap_next) append_gap(frames);
    if (end == WICK_END_ROOT && wick_is_false_root(&walk_, &rule, &own_stack_)) return WICK_END_FALSE_ROOT;
    if (end != WICK_END_NOT_YET) return end;
    if (frames.size() >= WICK_MAX_FRAMES) return WICK_END_TOO_DEEP;
    mapping = mapping_at(walk_.pc);
    if (mapping != nullptr) frames.push_back(wick_frame(mapping, walk_.pc));
  }
  return WICK_END_NO_MAPPING;
}

void StackCopy::append_python(std::vector<uint64_t>& frames) {
  if (python_) python_->append_rest(frames);
}

}  // namespace wick
