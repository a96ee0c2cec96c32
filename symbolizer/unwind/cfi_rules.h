// From the bytes of .eh_frame to the rule at each file offset. Needs no ELF file, so it can be fuzzed.
#pragma once

#include <span>

#include "base/result.h"
#include "symbolizer/elf/segment.h"
#include "symbolizer/unwind/architecture.h"
#include "symbolizer/unwind/eh_frame.h"
#include "symbolizer/unwind/rule_map.h"

namespace wick {

// `code` holds the executable segments; FDEs outside them are ignored. Where FDEs overlap, the one that
// starts later ends the other, as it does for the C++ runtime's binary search. Fails only past unwind_limits.
Result<RuleMap> read_cfi_rules(const EhFrame& eh_frame, std::span<const Segment> code,
                               const Architecture& architecture = kThisArchitecture);

// What .debug_frame says, which a compiler writes in place of .eh_frame if asked for debug information but
// not for unwind tables. Nothing if it is damaged or past unwind_limits.
std::vector<RuleRange> read_debug_frame_rules(const ElfFile& file, std::span<const Segment> code,
                                              const Architecture& architecture);

}  // namespace wick
