#include "daemon/python/python_reader.h"

#include <sys/uio.h>

#include <algorithm>
#include <array>

struct wick_process_memory {
  pid_t thread;
};

int wick_read_memory(const wick_process_memory* memory, void* to, __u32 size, __u64 from) {
  const iovec local{to, size};
  const iovec remote{reinterpret_cast<void*>(from), size};
  return ::process_vm_readv(memory->thread, &local, 1, &remote, 1, 0) == size;
}

namespace wick {
namespace {

// Past these, frames have no names.
constexpr size_t kMaxCodes = 4096;
constexpr size_t kRoomForCodes = size_t{2} << 20;

constexpr int kMaxSteps = 100'000;  // For all threads together. Each is a few system calls.

size_t size_of(const wick_code_record& record) {
  const size_t size = offsetof(wick_code_record, bytes) + record.sizes[0] + record.sizes[1] + record.sizes[2];
  return (size + 7) / 8 * 8;
}

}  // namespace

bool is_named_like_python(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("python") || name.starts_with("libpython");
}

// Records of code, one after another.
struct PythonReader::Room {
  alignas(wick_code_record) std::array<char, kRoomForCodes> bytes;

  wick_code_record& at(size_t offset) { return *reinterpret_cast<wick_code_record*>(&bytes[offset]); }
};

PythonReader::PythonReader(const Interpreter& interpreter, std::vector<Thread> threads)
    : base_(interpreter.base),
      threads_(std::move(threads)),
      states_(threads_.size()),
      stacks_(std::make_unique_for_overwrite<wick_python_stack[]>(threads_.size())),  // NOLINT(*-c-arrays)
      room_(std::make_unique_for_overwrite<Room>()) {
  walk_.layout = interpreter.layout;
  described_.reserve(kMaxCodes);
  for (size_t i = 0; i < threads_.size(); ++i) stacks_[i].count = stacks_[i].woven = stacks_[i].is_cut = 0;
}

PythonReader::~PythonReader() = default;

// One pass over the interpreter's list for all threads, choosing as bpf/python_stack.bpf.h does.
void PythonReader::find_threads(const wick_process_memory& memory) {
  const auto leader = std::ranges::find_if(threads_, &Thread::is_leader);
  bool is_leader_listed = false;
  uint64_t oldest = 0;
  wick_begin_threads(&walk_, &memory, base_);
  for (int step = 0; step < WICK_MAX_PYTHON_STEPS && wick_next_thread(&walk_, &memory); ++step) {
    if (walk_.thread != 0) oldest = walk_.thread;
    const auto thread = std::ranges::find(threads_, walk_.thread_id, &Thread::innermost_tid);
    if (thread == threads_.end()) continue;
    is_leader_listed |= thread == leader;
    uint64_t& state = states_[thread - threads_.begin()];
    if (state == 0 && wick_begin_frames(&walk_, &memory, walk_.thread)) state = walk_.thread;
  }
  if (leader != threads_.end() && !is_leader_listed &&
      wick_begin_forked_frames(&walk_, &memory, oldest, leader->stack_pointer))
    states_[leader - threads_.begin()] = oldest;
}

bool PythonReader::describe_code(const wick_process_memory& memory) {
  const auto place = std::ranges::lower_bound(described_, walk_.code_id);
  if (place != described_.end() && *place == walk_.code_id) return true;
  if (described_.size() == kMaxCodes || code_bytes_ + sizeof(wick_code_record) > kRoomForCodes) return false;
  wick_code_record& record = room_->at(code_bytes_);
  if (wick_describe_code(&walk_, &memory, &record) == 0) return false;
  code_bytes_ += size_of(record);
  described_.insert(place, walk_.code_id);
  return true;
}

void PythonReader::read() {
  // Any of the threads may have ended since it was described.
  const auto living = std::ranges::find_if(threads_, [this](const Thread& thread) {
    const wick_process_memory memory{thread.tid};
    return wick_word_at(&memory, base_ + walk_.layout.interpreters) != 0;
  });
  if (living == threads_.end()) return;
  const wick_process_memory memory{living->tid};
  find_threads(memory);
  for (int steps = 0; threads_read_ < threads_.size() && steps < kMaxSteps; ++threads_read_) {
    if (!wick_begin_frames(&walk_, &memory, states_[threads_read_])) continue;
    wick_python_stack& stack = stacks_[threads_read_];
    for (const int last = steps + WICK_MAX_PYTHON_STEPS; steps < last; ++steps) {
      const wick_python_step step = wick_step_python(&walk_, &memory, &stack);
      if (step == WICK_PYTHON_END) break;
      if (step == WICK_PYTHON_FRAME) wick_append_frame(&walk_, &stack, describe_code(memory));
    }
  }
}

const wick_python_stack* PythonReader::stack(size_t thread) const {
  return thread < threads_read_ ? &stacks_[thread] : nullptr;
}

std::vector<std::shared_ptr<const PythonCode>> PythonReader::codes() const {
  std::vector<std::shared_ptr<const PythonCode>> codes;
  for (size_t at = 0; at < code_bytes_; at += size_of(room_->at(at)))
    codes.push_back(std::make_shared<const PythonCode>(room_->at(at)));
  return codes;
}

}  // namespace wick
