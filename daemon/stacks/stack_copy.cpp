#include "daemon/stacks/stack_copy.h"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>

#include "bpf/runtimes/engine/interface.h"
#include "bpf/runtimes/engine/runs.h"
#include "bpf/unwind/loop.h"
#include "daemon/stacks/drain.h"
#include "daemon/stacks/table_pool.h"
#include "runtimes/runtime.h"
#include "runtimes/thread_reader.h"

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
  uint32_t& missed_runtime;
  wick::ThreadReader* reader = nullptr;  // Only while it takes runs.
};

static inline int wick_enter_mapping(wick_walker* w) {
  const wick_mapping* const range = mapping_at(w->sources->mappings, w->walk.pc);
  if (range == nullptr) return 0;
  w->mapping = {*range, w->sources->table_of(range->file)};
  if ((range->offset & WICK_UNPLACED) != 0 && !wick_place_mapping(&w->mapping))
    return w->mapping.file.state != WICK_TABLE_READY;
  const wick_runtime_facts* const facts = wick::facts_in(w->sources->pool, w->mapping.file.table);
  if (facts == nullptr || facts->unknown_version != 0 || w->sources->reader != nullptr) return 1;
  if (!wick::is_engine(facts->kind)) {
    if (w->taken.stack.kind != facts->kind) w->sources->missed_runtime = facts->kind;
  } else {
    wick_begin_engine(&w->engine, facts, w->mapping.file.id);
  }
  return 1;
}

// Appends the run that begins at the walk's frame. Returns WICK_FOR_THE_ENGINE if there is none.
static int follow_run(wick_walker* w) {
  const wick_runtime_stack& runs = w->taken.stack;
  std::span<const __u64> words(runs.words, wick::is_engine(runs.kind) ? runs.count : 0);
  wick_begin_engine_step(w);
  while (!words.empty()) {
    const size_t size = 1 + (words[0] >> WICK_RUN_SIZE_SHIFT);
    if (size + WICK_RUN_EXIT_WORDS > words.size()) break;
    const std::span<const __u64> run = words.first(size);
    const std::span<const __u64> exit = words.subspan(size, WICK_RUN_EXIT_WORDS);
    words = words.subspan(size + WICK_RUN_EXIT_WORDS);
    if ((run[0] & WICK_RUN_ADDRESS) != wick_start_of_run(w->step.pc, w->step.fp)) continue;
    for (const __u64 frame : run.subspan(1)) {
      if (w->stack.depth < WICK_MAX_FRAMES) wick_append_frame(w, frame);
    }
    wick_leave_to(w, exit[0] + 1, exit[1], exit[2]);
    w->walk.by_frame_pointer = exit[3] >> 8;
    return static_cast<uint8_t>(exit[3]);
  }
  return WICK_FOR_THE_ENGINE;
}

static inline int wick_step_engine(wick_walker* w) {
  if (wick::ThreadReader* const reader = w->sources->reader) {
    if (!reader->may_step()) return WICK_END_TOO_COSTLY;
    wick_begin_engine_step(w);
    return wick_note_step(w, wick_end_engine_step(w, wick::runtime_of_kind(w->engine.kind)->step(w)));
  }
  if (const int end = follow_run(w); end != WICK_FOR_THE_ENGINE) return end;
  w->sources->missed_runtime = w->engine.kind;
  return wick_decline(w);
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
    : walk_(wait.walk),
      own_stack_(wait.own_stack),
      far_page_(wick_far_page(wick_first_page(&walk_), wait.stack_top, &own_stack_)),
      mappings_(std::move(mappings)) {
  const __u64 pages = (wait.stack_top - wick_first_page(&walk_)) / WICK_PAGE_SIZE + 1;
  bytes_.resize(std::min<__u64>(pages, WICK_MAX_COPIED_PAGES) * WICK_PAGE_SIZE);
}

void StackCopy::read_from(pid_t thread) {
  // Returns whether there are any.
  const auto read_pages = [&](uint64_t start, size_t first, size_t end) {
    const iovec local{&bytes_[first * WICK_PAGE_SIZE], (end - first) * WICK_PAGE_SIZE};
    const iovec remote{reinterpret_cast<void*>(start), local.iov_len};
    const ssize_t pages = ::process_vm_readv(thread, &local, 1, &remote, 1, 0) / WICK_PAGE_SIZE;
    if (pages > 0) present_ |= UINT64_MAX >> (WICK_MAX_COPIED_PAGES - pages) << first;
    return pages > 0;
  };
  const size_t pages = bytes_.size() / WICK_PAGE_SIZE;
  const bool has_far_pages = far_page_ != 0 && pages == WICK_MAX_COPIED_PAGES;
  if (has_far_pages) read_pages(far_page_, WICK_NEAR_PAGES, pages);
  // The red zone may lie in a page that is not mapped.
  for (const __u64 start :
       {wick_first_page(&walk_), walk_.registers[WICK_SP] / WICK_PAGE_SIZE * WICK_PAGE_SIZE}) {
    first_page_ = start;
    if (read_pages(start, 0, has_far_pages ? WICK_NEAR_PAGES : pages)) return;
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
  far_page_ = record.far_page;
  mappings_ = sort_mappings({record.mappings, record.mappings + record.count});
}

void StackCopy::set_runtime_stack(const wick_runtime_stack& stack) {
  runtime_stack_.resize(kRuntimeHeaderWords + stack.count);
  std::memcpy(runtime_stack_.data(), &stack, runtime_stack_.size() * sizeof(uint64_t));
}

std::span<const uint64_t> StackCopy::runtime_words() const {
  return std::span(runtime_stack_).subspan(std::min(runtime_stack_.size(), kRuntimeHeaderWords));
}

void StackCopy::begin(wick_walker& w) const {
  w.walk = walk_;
  w.stretch = {first_page_, present_, bytes_.data(), far_page_};
  w.hash = 0;
  w.stack.depth = 0;
  w.engine.kind = w.engine.file = w.engine.own_code = w.engine.own_code_size = 0;
  w.engine.declined = 0;
}

uint32_t StackCopy::take_runs(ThreadReader& reader, const wick_pool& pool, const TableOf& table_of) const {
  uint32_t missed = 0;
  const wick_walk_sources sources{mappings_, pool, table_of, missed, &reader};
  wick_walker w;
  w.sources = &sources;
  begin(w);
  if (!reader.begin_engine_walk(w)) return 0;
  wick_begin_runs(&w.taken.stack, w.engine.kind);
  wick_take_frames(&w);
  reader.count_peeks(w.engine.peeks);
  std::memcpy(reader.stack(), &w.taken.stack, (kRuntimeHeaderWords + w.taken.stack.count) * sizeof(uint64_t));
  return w.stack.end == WICK_END_NO_TABLE ? w.mapping.range.file : 0;
}

wick_end StackCopy::resume(std::vector<uint64_t>& frames, const wick_pool& pool, const TableOf& table_of,
                           bool may_wait) {
  const wick_walk_sources sources{mappings_, pool, table_of, missed_runtime_};
  wick_walker w;  // Only what is used gets touched.
  w.sources = &sources;
  begin(w);
  // The frame at which the walk stopped is taken again.
  w.stack.depth = frames.size() - (!frames.empty() && mapping_at(mappings_, walk_.pc) != nullptr ? 1 : 0);
  std::ranges::copy(frames, w.stack.frames);
  wick_clear_runtime_stack(&w.taken.stack);
  const auto runtime_bytes = std::as_writable_bytes(std::span(runtime_stack_));
  auto* const taken = reinterpret_cast<std::byte*>(&w.taken.stack);
  std::ranges::copy(runtime_bytes, taken);
  if (is_engine(w.taken.stack.kind)) w.engine.kind = w.taken.stack.kind;

  wick_take_frames(&w);
  auto end = static_cast<wick_end>(w.stack.end);
  if (end == WICK_END_ROOT && wick_is_false_root(&w.walk, &w.rule.rule, &own_stack_))
    end = WICK_END_FALSE_ROOT;
  if (end == WICK_END_NO_TABLE && may_wait) {
    end = WICK_END_NOT_YET;
    walk_ = w.walk;
    std::copy_n(taken, runtime_bytes.size(), runtime_bytes.begin());
  } else {
    w.stack.end = end;
    wick_weave_rest(&w);
    end = static_cast<wick_end>(w.stack.end);
  }
  frames.assign(w.stack.frames, w.stack.frames + w.stack.depth);
  // The kernel side may have gone through generated code before it knew of the engine.
  const auto is_generated = [&](uint64_t frame) { return table_of(file_id_of(frame)).is_generated != 0; };
  if (w.engine.kind != 0 && runtime_stack_.empty() && std::ranges::any_of(frames, is_generated))
    missed_runtime_ = w.engine.kind;
  return end == WICK_END_ROOT && is_engine(missed_runtime_) ? WICK_END_NO_TABLE : end;
}

}  // namespace wick
