// A made-up JVM. Its thread's frames are added from the root on.
#pragma once

#include <array>

#include "bpf/runtimes/hotspot/layout.h"
#include "tests/runtimes/engines/made_up/process.h"

namespace wick::test {

inline constexpr std::array<uint16_t, 5> kJavaVersions = {8, 11, 17, 21, 25};

class MadeUpJvm : public MadeUpProcess {
 public:
  struct Line {
    int bytecode;
    int line;
  };
  struct Call {
    uint64_t method;
    int bytecode;
  };
  struct Safepoint {
    uint32_t offset;
    std::vector<Call> calls;  // The innermost first.
  };

  explicit MadeUpJvm(uint16_t version);

  void set(wick_jvm_variable variable, uint64_t value);

  uint64_t method(std::string_view holder, std::string_view name, const std::vector<Line>& lines = {},
                  std::string_view file = "Work.java");

  // Returns the blob, which has 128 bytes of code.
  uint64_t compile(uint64_t method, const std::vector<Safepoint>& safepoints);

  void interpret(const Call& call);
  void run(uint64_t blob, uint32_t offset);
  // A conditional one, between two offsets in its code.
  void branch(uint64_t blob, uint32_t from, uint32_t to);
  // Returns its blob. Without a frame, it has only its return address on the stack.
  uint64_t run_stub(std::string_view name, bool has_frame = true);

  // Puts a direct call of `callee` before that offset in the caller's code, and returns the address after it.
  uint64_t call(uint64_t caller, uint32_t offset, uint64_t callee);

  // What an earlier call has left so many words from the top of the stack.
  void leave(uint64_t word, size_t words_up = 0) { heap.put(sp_ + 8 * words_up, word); }
  using MadeUpProcess::push;
  void point_fp_at_record();

  // The last frame now returns to the handler of deoptimisation.
  void deoptimize(uint64_t blob);

  // Mounts a virtual thread that has left two frames in a chunk: `outer`, which has called the blob.
  void mount(const Call& outer, uint64_t blob, uint32_t offset);

  // A frame of each kind.
  void fill();

 private:
  template <typename Number = uint64_t>
  void put(uint64_t object, wick_jvm_field field, std::type_identity_t<Number> number);
  void put_place(uint64_t blob, wick_jvm_field field, uint64_t address);
  void put_object(uint64_t address, uint64_t object);
  void put_interpreted_frame(uint64_t fp, const Call& call);

  [[nodiscard]] std::string unsigned5(uint32_t number) const;
  uint64_t symbol(std::string_view text);
  uint64_t blob(std::string_view name, int frame_bytes);
  uint64_t thread(std::string_view name);
  void add_code_heap();

  const uint16_t version_;
  wick_jvm_facts jvm_{};
  uint64_t code_ = 0;
  uint64_t segment_map_ = 0;
  size_t segments_ = 0;  // In use.
  uint64_t interpreter_ = 0;
};

}  // namespace wick::test
