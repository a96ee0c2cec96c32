#include "daemon/stacks/stack_copy.h"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>

#include "bpf/unwind/loop.h"

namespace {

constexpr size_t kRuntimeHeaderWords = offsetof(wick_runtime_stack, words) / sizeof(uint64_t);

const wick_mapping* mapping_at(const wick::Mappings& mappings, uint64_t pc) {
  if (!mappings) return nullptr;
  const auto after = std::ranges::upper_bound(*mappings, pc, {}, &wick_mapping::start);
  return after != mappings->begin() && pc < std::prev(after)->end ? &*std::prev(after) : nullptr;
}

}  // namespace

struct wick_walk_sources {
  const wick::Mappings& mappings;
  const wick_pool& pool;
  const wick::StackCopy::TableOf& table_of;
  uint32_t& met_runtime;
};

static inline int wick_enter_mapping(wick_walker* w) {
  const wick_mapping* const range = mapping_at(w->sources->mappings, w->walk.pc);
  if (range == nullptr) return 0;
  w->mapping = {*range, w->sources->table_of(range->file)};
  const wick_table& table = w->mapping.file.table;
  // The facts begin with the kind.
  if (table.runtime != 0) w->sources->met_runtime = w->sources->pool.words[table.start + table.runtime];
  return 1;
}

static inline wick_end wick_choose_rule(wick_walker* w, __u64 /*frame*/) {
  const auto& [range, file] = w->mapping;
  if (file.state == WICK_TABLE_MISSING) return WICK_END_NO_TABLE;
  const wick_pool* const pool = &w->sources->pool;
  const __u32* words =
      wick_pool_at(pool, wick_find_rule(pool, &file.table, wick_file_offset(&range, w->walk.pc)));
  if (file.state == WICK_TABLE_FAILED || words == nullptr) return WICK_END_TABLE_FAILED;
  std::memcpy(&w->rule, words, sizeof(w->rule));
  return WICK_END_NOT_YET;
}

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

void StackCopy::set_runtime_stack(const wick_runtime_stack& stack) {
  runtime_stack_.resize(kRuntimeHeaderWords + stack.count);
  std::memcpy(runtime_stack_.data(), &stack, runtime_stack_.size() * sizeof(uint64_t));
}

std::span<const uint64_t> StackCopy::runtime_words() const {
  return std::span(runtime_stack_).subspan(std::min(runtime_stack_.size(), kRuntimeHeaderWords));
}

wick_end StackCopy::resume(std::vector<uint64_t>& frames, const wick_pool& pool, const TableOf& table_of,
                           bool may_wait) {
  const wick_walk_sources sources{mappings_, pool, table_of, met_runtime_};
  wick_walker w;  // Of its 16 KiB, only what is used gets touched.
  w.sources = &sources;
  w.walk = walk_;
  w.stretch = {first_page_, present_, bytes_.data()};
  w.hash = 0;
  // The frame at which the walk stopped is taken again.
  w.stack.depth = frames.size() - (!frames.empty() && mapping_at(mappings_, walk_.pc) != nullptr ? 1 : 0);
  std::ranges::copy(frames, w.stack.frames);
  wick_clear_runtime_stack(&w.taken.stack);
  const auto runtime_bytes = std::as_writable_bytes(std::span(runtime_stack_));
  auto* const taken = reinterpret_cast<std::byte*>(&w.taken.stack);
  std::ranges::copy(runtime_bytes, taken);

  wick_take_frames(&w);
  auto end = static_cast<wick_end>(w.stack.end);
  if (end == WICK_END_ROOT && wick_is_false_root(&w.walk, &w.rule.rule, &own_stack_))
    end = WICK_END_FALSE_ROOT;
  if (end == WICK_END_NO_TABLE && may_wait) {
    end = WICK_END_NOT_YET;
    walk_ = w.walk;
    std::copy_n(taken, runtime_bytes.size(), runtime_bytes.begin());
  } else {
    wick_weave_rest(&w);
  }
  frames.assign(w.stack.frames, w.stack.frames + w.stack.depth);
  return end;
}

}  // namespace wick
