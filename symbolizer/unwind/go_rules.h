// Rules for Go code, which has no .eh_frame. Go's table gives the size of the frame at each instruction, so
// a leaf or a prologue does not hide its caller, as it does from the frame pointer. Where a function switches
// stacks, the frame pointer leads back.
//
// Go's .debug_frame is made from the same sizes, and knows neither of the frame pointer nor of the switches.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/elf/elf_file.h"
#include "symbolizer/unwind/rule_map.h"

namespace wick {

struct Architecture;

// What an architecture needs to know of a function. Offsets count from its entry.
struct GoCode {
  struct Stretch {
    CodeRange code;
    int32_t frame_size = 0;
  };

  std::string_view name;
  Bytes bytes;
  bool writes_sp = false;
  std::vector<Stretch> stretches;  // In order, from the entry on and without gaps.
};

// Every Go function gets a rule for each byte. The file's code must lie within unwind_limits.
std::vector<RuleRange> read_go_rules(const ElfFile& file, const Architecture& architecture);

// Gives `part` of a function another rule. `rules` are in order, and stay so.
void override_rule(std::vector<RuleRange>& rules, const RuleRange& part);

}  // namespace wick
