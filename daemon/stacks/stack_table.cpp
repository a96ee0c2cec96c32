#include "daemon/stacks/stack_table.h"

#include <algorithm>

#include "daemon/stacks/file_table.h"
#include "profile/lacks.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr auto kMaxWait = 10s;
constexpr size_t kMaxCodeBytes = size_t{12} << 20;  // A new epoch normally begins well before.

size_t size_of(const Stack& stack) {
  return sizeof(Stack) * 2 + (stack.frames.size() + 2 * stack.codes.capacity()) * sizeof(uint64_t);
}

bool is_kernel_address(uint64_t frame) { return frame >> 63 != 0; }

uint64_t in_file(uint64_t frame, uint32_t id) {
  return frame ^ uint64_t { file_id_of(frame) ^ id } << 32;
}

}  // namespace

void StackTable::add(const wick_stack_record& record) {
  const auto [known, is_new] = known_.try_emplace(record.id);
  if (!is_new) return;
  auto stack = std::make_shared<Stack>();
  stack->frames.assign(record.frames, record.frames + record.depth);
  known->second = {stack, record.epoch};
  keep_codes(*stack, stack->frames);
  if (record.end != WICK_END_NOT_YET) {
    finish(*stack, static_cast<wick_end>(record.end));
  } else {
    begin_walk(stack, std::move(arriving_[record.id].copy));
    arriving_.erase(record.id);
  }
  bytes_ += size_of(*stack);
}

void StackTable::add(const wick_code_record& record, uint32_t epoch) {
  std::shared_ptr<const Code> code = codes_.find(record.id);
  if (!code && Code::bytes_of_all >= kMaxCodeBytes) return;
  std::shared_ptr<const LateRead> more = late_reads_.start(record);
  if (!code) code = std::make_shared<const Code>(record, std::move(more));
  codes_.add(record.id, epoch, code, code->bytes());
}

// A stack may outlast the epoch in which its code was announced.
void StackTable::keep_codes(Stack& stack, std::span<const uint64_t> frames) {
  uint32_t nameless = WICK_NATIVE;
  for (const uint64_t frame : frames) {
    if (wick_kind_of_frame(frame) < WICK_FIRST_RUNTIME) continue;
    const auto place = std::ranges::lower_bound(stack.codes, code_of(frame), {}, &Code::id);
    if (place != stack.codes.end() && (*place)->id == code_of(frame)) continue;
    auto code = codes_.find(code_of(frame));
    if (!code) nameless = wick_kind_of_frame(frame);
    if (code) stack.codes.insert(place, std::move(code));
  }
  if (nameless != WICK_NATIVE) ++missed_[nameless];
}

void StackTable::take_losses(Losses& losses) {
  losses["late_reads"] += late_reads_.take_failures();
  for (uint32_t kind = 0; kind < missed_.size(); ++kind) {
    if (const Runtime* runtime = runtime_of_kind(kind))
      losses[std::string(runtime->loss)] += std::exchange(missed_[kind], 0);
  }
}

std::shared_ptr<const Stack> StackTable::walk(StackCopy copy) {
  auto stack = std::make_shared<Stack>();
  begin_walk(stack, std::move(copy));
  return stack;
}

void StackTable::begin_walk(std::shared_ptr<Stack> stack, StackCopy copy) {
  keep_codes(*stack, copy.runtime_words());
  Waiting walk{std::move(stack), std::move(copy), std::chrono::steady_clock::now() + kMaxWait};
  if (resume(walk, waiting_bytes_ + walk.copy.bytes() <= waiting_limit_)) return;
  waiting_bytes_ += walk.copy.bytes();
  waiting_.push_back(std::move(walk));
}

bool StackTable::resume(Waiting& walk, bool may_wait) {
  const wick_end end = walk.copy.resume(
      walk.stack->frames, files_.pool(), [this](uint32_t id) { return files_.table_of(id); }, may_wait);
  if (end == WICK_END_NOT_YET) return false;
  if (const uint32_t kind = walk.copy.missed_runtime(); runtime_of_kind(kind) != nullptr) ++missed_[kind];
  finish(*walk.stack, end);
  return true;
}

void StackTable::finish(Stack& stack, wick_end end) {
  if (stack.frames.empty() || is_kernel_address(stack.frames[0])) return stack.finish(end);
  for (uint64_t& frame : stack.frames) frame = in_file(frame, files_.resolve(file_id_of(frame)));
  for (const uint64_t frame : stack.frames) {
    const uint32_t id = file_id_of(frame);
    if (id == WICK_NO_FILE || std::ranges::find(stack.files, id, &MappedFile::id) != stack.files.end())
      continue;
    if (auto file = files_.use(id)) stack.files.push_back(std::move(file));
    if (const std::string version = unknown_version_in(files_.facts_of(id)); !version.empty())
      stack.lacks = std::string(kLacksSupportFor) + version;
  }
  stack.finish(stack.lacks.empty() ? end : WICK_END_UNKNOWN_RUNTIME);
  // The ring had no room for a copy. This stack stays short, but later ones need not.
  if (end != WICK_END_NO_TABLE) return;
  const auto last = std::find_if(stack.frames.rbegin(), stack.frames.rend(), file_id_of);
  if (last != stack.frames.rend()) files_.table_of(file_id_of(*last));
}

void StackTable::resume_walks() {
  const auto now = std::chrono::steady_clock::now();
  waiting_.remove_if([&](Waiting& walk) {
    const bool finished = resume(walk, now < walk.deadline);
    if (finished) waiting_bytes_ -= walk.copy.bytes();
    return finished;
  });
}

void StackTable::end_walks() {
  for (Waiting& walk : waiting_) resume(walk, false);
  waiting_.clear();
  waiting_bytes_ = 0;
}

std::shared_ptr<const Stack> StackTable::find(uint64_t id) const {
  if (id == WICK_NO_STACK) return nullptr;
  static const auto lost = std::make_shared<const Stack>(Stack{.end = WICK_END_RING_FULL});
  const auto found = known_.find(id);
  return found == known_.end() ? lost : found->second.stack;
}

void StackTable::forget_other_epochs(uint32_t epoch) {
  // The rest of these copies did not fit into the ring.
  absl::erase_if(arriving_, [](auto& item) { return std::exchange(item.second.survived_a_drain, true); });
  if (std::exchange(epoch_, epoch) == epoch) return;
  absl::erase_if(known_, [epoch](const auto& item) { return item.second.epoch != epoch; });
  known_.rehash(0);
  codes_.forget_other_epochs(epoch);
  late_reads_.forget_unused();
  bytes_ = 0;
  for (const auto& [id, known] : known_) bytes_ += size_of(*known.stack);
}

}  // namespace wick
