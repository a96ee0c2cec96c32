// From a pc in WebAssembly to its function's name, on a made-up heap.
#include <gtest/gtest.h>

#include "runtimes/v8/wasm.h"
#include "runtimes/v8/wasm_names.h"
#include "tests/runtimes/engines/made_up/v8.h"

namespace wick::test {
namespace {

// `size` is what the module claims to have.
std::string name_in(const std::string& module, uint32_t function, std::optional<size_t> size = {}) {
  Heap heap;
  std::string name(8, 0);
  name.resize(read_wasm_name(Heap::kMemory, heap.add(module), size.value_or(module.size()), function, name));
  return name;
}

TEST(WasmNames, AreFoundAfterOtherSections) {
  const std::string module =
      wasm_module({{1, "\4name"},
                   {0, "\5names"},
                   {0, ""},
                   {10, std::string(40'000, 1)},
                   {0, wasm_names({{0, "first"}, {300, "far"}, {301, "longer_than_8"}})}});
  EXPECT_EQ(name_in(module, 0), "first");
  EXPECT_EQ(name_in(module, 300), "far");
  EXPECT_EQ(name_in(module, 301), "longer_t");
  EXPECT_EQ(name_in(module, 1), "");
}

TEST(WasmNames, AreNotLookedForPastTheModulesEnd) {
  const std::string module = wasm_module({{1, "types"}});
  EXPECT_EQ(name_in(wasm_module({{1, "types"}, {0, wasm_names({{0, "first"}})}}), 0, module.size()), "");
  EXPECT_EQ(name_in(module, 0, size_t{1} << 40), "");
}

TEST(WasmFrames, HaveANumberIfTheyHaveNoName) {
  MadeUpV8 v8;
  const std::string module = wasm_module({{0, wasm_names({{2, "two"}})}});
  v8.run_wasm(module, 2, false);
  v8.run_wasm(module, 7, true);
  v8.run_wasm(module, -1, false);
  EXPECT_EQ(v8.walk().chain(), ";two:0;wasm-function[7]:0;[wasm stub]:0;");
}

TEST(WasmFrames, ASearchThroughEndlessContainersGivesUp) {
  constexpr size_t kCodes = 4096;
  constexpr uint64_t kPc = 0x10000;
  Heap heap;
  const uint64_t module = heap.allocate(1024);
  const uint64_t code = heap.allocate(64);
  const uint64_t codes = heap.allocate(8 * kCodes);
  heap.put(code, module);
  for (size_t i = 0; i < kCodes; ++i) heap.put(codes + 8 * i, code);
  for (uint64_t vector = module; vector < module + 1024; vector += 16) {
    heap.put(vector, codes);
    heap.put(vector + 8, codes + 8 * kCodes);
  }
  const uint64_t state = heap.allocate(1024);
  const uint64_t node = heap.allocate(56);
  heap.put(state, state);
  heap.put(state + 16, node);
  heap.put(node + 8, state + 8);
  heap.put(node + 40, kPc + 1);
  heap.put(node + 48, module);

  const std::array<uint64_t, 4> description = {state, kPc, 0, 32 << 8 | 56};
  std::array<uint8_t, 1024> room{};
  EXPECT_EQ(
      read_wasm_functions(Description({reinterpret_cast<const uint8_t*>(&description), sizeof(description)}),
                          Heap::kMemory, room),
      0);
  EXPECT_GT(heap.reads(), 2 * kCodes);
  EXPECT_LT(heap.reads(), 20 * kCodes);  // Of 128 for each code, without a limit.
}

}  // namespace
}  // namespace wick::test
