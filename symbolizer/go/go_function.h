// One function in Go's table. Reads the file's bytes in place, and any bytes are safe.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "symbolizer/go/go_module.h"

namespace wick {

// A number that changes along a function's code, such as the line or the size of the frame.
class GoValues {
 public:
  GoValues(const GoModule& module, uint32_t position);

  // Moves to the next stretch of code with one value. False at the end.
  bool next();

  // The stretch, in bytes from the function's entry.
  [[nodiscard]] uint64_t begin() const { return begin_; }
  [[nodiscard]] uint64_t end() const { return end_; }
  [[nodiscard]] int32_t value() const { return static_cast<int32_t>(value_); }

  // Moves on to the stretch that holds `offset`. Negative if there is none.
  int32_t value_at(uint64_t offset);

 private:
  ByteReader reader_;
  uint8_t instruction_size_;
  uint64_t begin_ = 0;
  uint64_t end_ = 0;
  uint32_t value_ = UINT32_MAX;
};

struct GoInlinedCall {
  std::string_view name;
  uint32_t start_line = 0;
  uint32_t call_offset = 0;  // Of an instruction whose file, line and inlined call are those of the caller.
};

class GoFunction {
 public:
  // `number` is less than the module's count. `module` must outlive the function.
  GoFunction(const GoModule& module, uint32_t number);

  // The function that the address is in, or in whose padding it is.
  static std::optional<GoFunction> at(const GoModule& module, ElfAddress address);

  [[nodiscard]] ElfAddress entry() const { return ElfAddress{module_->text + entry_}; }
  [[nodiscard]] uint32_t size() const;
  [[nodiscard]] uint32_t padded_size() const { return padded_size_; }
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] uint32_t start_line() const;  // 0 before Go 1.20.

  [[nodiscard]] bool is_top_frame() const { return (flags() & 1) != 0; }
  // Whether it sets sp in a way that frame_sizes() does not follow, as when it switches stacks.
  [[nodiscard]] bool writes_sp() const { return (flags() & 2) != 0; }
  // Whether the kernel makes signal handlers return to it.
  [[nodiscard]] bool is_signal_trampoline() const { return name().starts_with("runtime.sigreturn"); }

  // How far sp is below its value at the entry.
  [[nodiscard]] GoValues frame_sizes() const;
  [[nodiscard]] std::string_view file_at(uint64_t offset) const;
  [[nodiscard]] int32_t line_at(uint64_t offset) const;  // Negative in the padding.
  [[nodiscard]] std::optional<GoInlinedCall> inlined_call_at(uint64_t offset) const;

 private:
  [[nodiscard]] uint32_t field(uint64_t number) const;
  [[nodiscard]] uint32_t last_field() const;
  [[nodiscard]] uint8_t flags() const { return field(last_field()) >> 8; }

  const GoModule* module_;
  uint32_t entry_;
  uint32_t padded_size_;
  uint32_t position_;
};

}  // namespace wick
