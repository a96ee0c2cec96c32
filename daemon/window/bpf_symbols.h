// Names for the code of loaded BPF programs, asked of the kernel one program at a time. /proc/kallsyms has
// them too, but reading it takes 100 ms, and a host loads a program whenever it starts a container.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "symbolizer/symbols/source_frame.h"

namespace wick {

class BpfSymbols {
 public:
  // `names` are those of `addresses` in a reading of /proc/kallsyms that may be old. Listing the programs
  // needs CAP_SYS_ADMIN, and without it they stay as they are.
  void correct(std::span<const uint64_t> addresses, std::span<Symbolized> names);

  // Whether an address that was corrected since the last `true` may be other code by now.
  bool take_staleness();

 private:
  struct Function {
    uint64_t end = 0;
    uint32_t program = 0;
    uint32_t position = 0;
  };

  bool list_programs();

  std::vector<uint32_t> programs_;                      // Their ids, in order.
  std::map<uint64_t, Function> functions_;              // By start.
  std::map<uint32_t, std::vector<std::string>> names_;  // Of the programs that were asked about.
  // The newest program when an address was first left without a name, which a later one may take.
  std::optional<uint32_t> newest_when_nameless_;
};

}  // namespace wick
