// A Python function: its names, and the line of each instruction.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bpf/python/walk.h"

namespace wick {

constexpr bool is_python_frame(uint64_t frame) { return frame >> 61 == 1; }

constexpr uint64_t code_id_of(uint64_t python_frame) {
  return (python_frame & ~WICK_FRAME_IN_PYTHON) >> WICK_INSTRUCTION_BITS;
}

// Never changes, so every thread may read it.
class PythonCode {
 public:
  // The record's bytes come from the process, and may be anything.
  explicit PythonCode(const wick_code_record& record);
  PythonCode(const PythonCode&) = delete;
  PythonCode& operator=(const PythonCode&) = delete;
  ~PythonCode();

  // Of all that exist, also those that only a stack still holds.
  static size_t bytes_of_all();

  [[nodiscard]] uint64_t id() const { return id_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] uint32_t first_line() const { return first_line_; }

  // 0 where the instruction has no line, or lies past the part of the table that was copied.
  [[nodiscard]] uint32_t line_of(uint64_t frame) const;

  [[nodiscard]] size_t bytes() const {
    return 2 * sizeof(*this) + name_.size() + file_.size() + lines_.size();
  }

 private:
  uint64_t id_;
  uint32_t first_line_;
  std::string name_;
  std::string file_;
  std::vector<uint8_t> lines_;
};

}  // namespace wick
