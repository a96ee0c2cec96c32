// What part a frame plays in a stack, as far as its own names tell.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "analysis/query/frame_level.h"

namespace wick {

struct FrameRole {
  enum class Code : uint8_t {
    kKernel,
    kScript,
    kInterpreter,  // In a runtime's own file.
    kBorrowed,     // libc and generated code, which work for whoever called them.
    kBundled,      // A native library that comes with a runtime, such as its launcher.
    kNative,       // A program, an extension or another library.
  };
  enum class Origin : uint8_t { kApp, kStandard, kInstalled };

  uint32_t file = 0;  // The same for the frames of one module. 0 if that is no file.
  Code code = Code::kNative;
  Origin origin = Origin::kApp;
};

class FrameRoles {
 public:
  // Only kApp needs each function's origin, which is slow to tell.
  explicit FrameRoles(FrameLevel level) : level_(level) {}

  // As for owner_of().
  FrameRole of(std::string_view function, std::string_view file, std::string_view module);

 private:
  FrameLevel level_;
  absl::flat_hash_map<std::string, FrameRole> modules_;
};

}  // namespace wick
