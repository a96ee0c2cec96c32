// The functions of the kernel, its modules and its BPF programs, from /proc/kallsyms.
//
// No address that comes out of here tells where anything was loaded: profiles are read by users who may not
// know that.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

// What _stext becomes on every architecture: its address on x86-64 when the kernel is not moved.
constexpr uint64_t kKernelLinkAddress = 0xffffffff81000000;
// Outside the kernel's own text, an address becomes this plus its offset within the function.
constexpr uint64_t kKernelModuleAddress = 0xffffffffc0000000;

// Such an address keeps its name until the next boot.
inline bool is_in_kernels_own_text(const Symbolized& named) { return named.address < kKernelModuleAddress; }

class KernelSymbols {
 public:
  // Reads `kallsyms` to its end.
  static Result<KernelSymbols> read(int kallsyms);

  // Whether the answer for `address` holds until the next boot.
  [[nodiscard]] bool in_own_text(uint64_t address) const {
    return address >= text_start_ && address < text_end_;
  }

  // The frame's file is the module, such as "[ext4]" or "[bpf]".
  [[nodiscard]] Symbolized symbolize(uint64_t address) const;

 private:
  struct Entry {
    uint64_t address = 0;
    uint32_t name = 0;    // Position in names_. 0: not a function, but the end of the one before it.
    uint16_t module = 0;  // Position in modules_.
    uint8_t rank = 0;     // Among aliases, the lowest wins.
  };

  void add_line(std::string_view line);

  std::vector<Entry> entries_;                          // By address, one for each.
  std::string names_ = std::string(1, '\0');            // Each ends in a zero.
  std::vector<std::string> modules_ = {std::string()};  // The first is the kernel itself.
  uint64_t text_start_ = 0;
  uint64_t text_end_ = 0;
};

}  // namespace wick
