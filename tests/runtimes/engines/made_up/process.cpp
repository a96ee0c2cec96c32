#include "tests/runtimes/engines/made_up/process.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "bpf/runtimes/engine/interface.h"
#include "bpf/runtimes/engine/runs.h"
#include "runtimes/announcements.h"
#include "runtimes/code.h"
#include "runtimes/description.h"

namespace wick::test {
namespace {

constexpr uint64_t kRoot = 0x1000;  // The return address of the outermost frame.
constexpr size_t kStackBytes = 8192;
constexpr int kMostSteps = 100;

wick_end take_steps(const Runtime& runtime, wick_walker& w) {
  for (int steps = 0; steps < kMostSteps; ++steps) {
    if (w.walk.pc == kRoot - 1) return WICK_END_ROOT;
    const bool is_generated = w.walk.pc >= Heap::kStart;
    w.mapping = {.range = {.start = is_generated ? Heap::kStart : 0, .end = UINT64_MAX, .file = 2},
                 .file = {.id = 2, .is_generated = is_generated}};
    wick_begin_engine_step(&w);
    const int end = wick_note_step(&w, wick_end_engine_step(&w, runtime.step(&w)));
    if (end != WICK_END_NOT_YET) return static_cast<wick_end>(end);
    if (w.engine.declined == w.walk.pc) return WICK_END_NO_MAPPING;
  }
  return WICK_END_TOO_DEEP;
}

// As the daemon does, it reads more only once for each key.
void name_frames(const Runtime& runtime, const wick_walker& w, EngineStack& stack) {
  std::map<uint64_t, Bytes> descriptions;
  std::map<uint64_t, std::vector<uint8_t>> more;
  for (const wick_code_record* record : w.announcements->records()) {
    const Bytes description(record->description, record->size);
    descriptions[record->id] = description;
    if (record->type == WICK_RECORD_THREAD_NAME) stack.thread = Description(description).characters();
    const uint64_t key = Description(description).number();
    if (record->type == WICK_RECORD_CODE && key != 0 && more[key].empty()) {
      more[key].resize(1024);
      more[key].resize(runtime.read_more(description, Heap::kMemory, more[key]));
    }
  }
  for (const uint64_t frame : std::span(w.stack.frames, w.stack.depth)) {
    const auto found = descriptions.find(code_of(frame));
    if (found == descriptions.end()) {
      stack.frames.push_back({.function = wick_kind_of_frame(frame) == WICK_NATIVE ? "[native]" : "?"});
      continue;
    }
    const Bytes bytes = more[Description(found->second).number()];
    std::ranges::copy(runtime.name(found->second, bytes, frame & WICK_LAST_POSITION),
                      std::back_inserter(stack.frames));
  }
}

}  // namespace

std::string EngineStack::chain() const {
  std::string text = ";";
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
    text += frame->function + ":" + std::to_string(frame->line) + ";";
  return text;
}

MadeUpProcess::MadeUpProcess(std::string_view module)
    : return_address_(kRoot),
      sp_(heap.allocate(kStackBytes) + kStackBytes),
      runtime_(*runtime_of_module(module)) {
  facts_.kind = WICK_FIRST_RUNTIME + (&runtime_ - runtimes().data());
}

void MadeUpProcess::enter(uint64_t address) {
  push(std::exchange(return_address_, address));
  push(fp_);
  fp_ = sp_;
}

EngineStack MadeUpProcess::walk(bool is_interrupted, std::string_view damage) {
  const auto w = std::make_unique<wick_walker>();
  w->walk.pc = return_address_ - 1;
  w->walk.registers[WICK_SP] = sp_;
  w->walk.registers[WICK_BP] = fp_;
  // The registers are damaged too.
  const size_t size = offsetof(wick_walk, first_sp);
  const uint64_t registers = heap.add({reinterpret_cast<const char*>(&w->walk), size});
  heap.damage(damage);
  heap.read(&w->walk, size, registers);
  w->walk.known = is_interrupted ? WICK_ALL_REGISTERS : WICK_BIT(WICK_SP) | WICK_BIT(WICK_BP);
#ifdef WICK_ARM64
  w->walk.address_mask = UINT64_MAX;
#endif

  wick_announcements announcements;
  w->memory = &Heap::kMemory;
  w->announcements = &announcements;
  wick_begin_engine(&w->engine, &facts_, 2);
  wick_begin_runs(&w->taken.stack, facts_.kind);
  if (runtime_.prepare(w.get(), &facts_, Heap::kStart) == 0) return {};
  heap.is_in_sample = true;
  EngineStack stack{.end = take_steps(runtime_, *w)};
  heap.is_in_sample = false;
  name_frames(runtime_, *w, stack);
  return stack;
}

}  // namespace wick::test
