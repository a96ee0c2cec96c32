// Chooses the scheduling model that estimates are made with.
#pragma once

#include <string>

#include "analysis/code/disassembler.h"

namespace wick {

enum class ModelOrigin : uint8_t { kAsked, kRecorded, kThisMachine, kTypical };

struct CpuModel {
  std::string name;  // LLVM's.
  ModelOrigin origin = ModelOrigin::kTypical;
};

// Makes `disassembler` use the first of these that applies: `asked`, the CPU in a profile's `cpu_model`, this
// machine's, or a common server's. Fails if `asked` is neither empty, "native" nor a model.
Result<CpuModel> choose_model(Disassembler& disassembler, InstructionSet set, const std::string& asked,
                              const std::string& recorded);

}  // namespace wick
