#include "runtimes/thread_reader.h"

#include <sys/uio.h>

#include <algorithm>

#include "runtimes/runtime.h"

int wick_read_memory(const wick_process_memory* memory, void* to, __u32 size, __u64 from) {
  const iovec local{to, size};
  const iovec remote{reinterpret_cast<void*>(from), size};
  return ::process_vm_readv(memory->thread, &local, 1, &remote, 1, 0) == size;
}

namespace wick {
namespace {

// Past these, frames have no names.
constexpr size_t kMaxCodes = 4096;
constexpr size_t kMaxRecordWords = (size_t{2} << 20) / sizeof(uint64_t);

constexpr int kMaxSteps = 100'000;  // For all threads together. Each is a few system calls.

size_t words_of(const wick_code_record& record) {
  return (offsetof(wick_code_record, description) + record.size + 7) / 8;
}

}  // namespace

ThreadReader::ThreadReader(const MappedRuntime& runtime, std::vector<Thread> threads)
    : runtime_(runtime),
      threads_(std::move(threads)),
      stacks_(std::make_unique_for_overwrite<wick_runtime_stack[]>(threads_.size())),
      records_(std::make_unique_for_overwrite<uint64_t[]>(kMaxRecordWords)) {
  described_.reserve(kMaxCodes);
}

void ThreadReader::read() {
  const Runtime* const interpreter = interpreter_of(runtime_.facts.kind);
  // Any of the threads may have ended since it was described.
  const bool has_living = std::ranges::any_of(threads_, [this](const Thread& thread) {
    memory_.thread = thread.tid;
    char byte = 0;
    return wick_read_memory(&memory_, &byte, 1, thread.stack_pointer) != 0;
  });
  if (interpreter != nullptr && has_living) interpreter->walk(*this);
}

const ThreadReader::Thread* ThreadReader::next_thread() {
  if (threads_read_ == threads_.size() || steps_ >= kMaxSteps) return nullptr;
  const Thread* const thread = &threads_[threads_read_++];
  last_step_ = steps_ + WICK_MAX_RUNTIME_STEPS;
  wick_clear_runtime_stack(stack());
  stack()->kind = runtime_.facts.kind;
  return thread;
}

bool ThreadReader::is_described(uint64_t code) const { return std::ranges::binary_search(described_, code); }

wick_code_record& ThreadReader::record_at(size_t word) const {
  return *reinterpret_cast<wick_code_record*>(&records_[word]);
}

wick_code_record* ThreadReader::room_for_new(uint64_t code) {
  if (is_described(code) || described_.size() == kMaxCodes ||
      record_words_ + sizeof(wick_code_record) / 8 > kMaxRecordWords)
    return nullptr;
  record_at(record_words_).id = code;
  return &record_at(record_words_);
}

void ThreadReader::keep(wick_code_record& record, size_t size) {
  if (size == 0) return;
  record.size = size;
  record_words_ += words_of(record);
  described_.insert(std::ranges::lower_bound(described_, record.id), record.id);
}

const wick_runtime_stack* ThreadReader::stack(size_t thread) const {
  return thread < threads_read_ ? &stacks_[thread] : nullptr;
}

std::vector<std::shared_ptr<const Code>> ThreadReader::codes() const {
  std::vector<std::shared_ptr<const Code>> codes;
  for (size_t at = 0; at < record_words_; at += words_of(record_at(at)))
    codes.push_back(std::make_shared<const Code>(record_at(at)));
  return codes;
}

}  // namespace wick
