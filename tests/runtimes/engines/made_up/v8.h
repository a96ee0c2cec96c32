// A made-up V8, with the layout that Wick has for its version. Its thread's frames are added from the root
// on. Objects are given by their tagged pointers.
#pragma once

#include <array>

#include "bpf/runtimes/v8/layout.h"
#include "tests/runtimes/engines/made_up/process.h"

namespace wick::test {

struct V8Version {
  uint32_t major;
  uint32_t minor;
};
inline constexpr auto kV8Versions = std::to_array<V8Version>({{10, 2}, {11, 3}, {12, 4}, {13, 6}, {14, 6}});

// A module with these sections, each a byte and its contents.
std::string wasm_module(const std::vector<std::pair<char, std::string>>& sections);

// The contents of a name section.
std::string wasm_names(const std::vector<std::pair<uint32_t, std::string>>& functions);

class MadeUpV8 : public MadeUpProcess {
 public:
  struct Position {
    int code;    // An offset in bytecodes or instructions.
    int source;  // An offset in the script.
    int inlining = -1;
  };
  struct Inlining {
    uint64_t function;
    Position call;
  };

  // In optimised code that has been deoptimised, the call that ends at the first returns to the second.
  static constexpr int kCallWithExit = 40;
  static constexpr int kExit = 104;

  explicit MadeUpV8(V8Version version = kV8Versions.back());

  uint64_t string(std::string_view latin1);
  uint64_t string(std::u16string_view units);
  uint64_t external(std::string_view latin1);
  uint64_t rope(uint64_t first, uint64_t second);
  uint64_t slice(uint64_t whole, uint32_t first, uint32_t length);
  uint64_t thin(uint64_t actual);
  uint64_t undefined();

  uint64_t script(uint64_t name, uint64_t source, int lines_before = 0);
  uint64_t function(uint64_t script, uint64_t name, int start = 0, int end = 1000);

  // Each bytecode has two bytes, and in baseline code eight bytes of instructions after a prologue of eight.
  void interpret(uint64_t function, const std::vector<Position>& positions = {}, int bytecode = 0);
  void run_baseline(uint64_t function, const std::vector<Position>& positions, int offset);
  void run_optimised(uint64_t function, const std::vector<Position>& positions,
                     const std::vector<Inlining>& inlinings, int offset);
  void reclaim_bytecode_sizes() { heap.reclaim(Heap::kStart + v8_.bytecode_sizes, 1); }
  void run_regexp();
  void run_builtin();

  // V8 keeps new code in a vector, and the rest in a map.
  void run_wasm(std::string_view module, int function, bool is_new);

  // A frame of each kind, with strings of each form.
  void fill();

 private:
  uint64_t object(uint16_t type, size_t size);
  void put(uint64_t object, size_t offset, uint64_t word) { heap.put(object - 1 + offset, word); }
  uint64_t string(uint16_t type, uint32_t length, std::string_view rest);
  uint64_t array(std::string_view bytes);
  uint64_t table(const std::vector<Position>& positions);
  uint64_t bytecodes(const std::vector<Position>& positions);

  // Returns the address of its instructions.
  uint64_t code(int kind, uint64_t data, uint64_t positions);
  void enter_function(uint64_t address, uint64_t function, uint64_t bytecodes, uint64_t offset);
  void enter_typed(uint64_t address, uint16_t type);

  // Makes a std::map with one entry at `place`, and returns the address of its value.
  uint64_t put_map(uint64_t place, uint64_t key);

  wick_v8 v8_{};
  uint64_t wasm_maps_ = 0;  // The place for the next.
  uint32_t ids_ = 0;
};

}  // namespace wick::test
