// Code that does not behave as a function does, and is known by its shape.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbolizer/unwind/x86_64/code_map.h"

namespace wick {

// The code at which a process or a thread starts. Nothing if it returns, since then it is a function that a
// linker named as the entry for want of a better one.
std::optional<RuleRange> match_root(CodeMap& code, uint32_t entry);

// glibc ends the FDE of clone before the system call, and starts the new thread's after the parent's `ret`.
std::optional<RuleRange> match_clone(CodeMap& code, CodeRange gap);

// What follows the system call in a clone without CFI: a branch on its result, after which the new thread
// clears bp.
struct CloneTail {
  uint32_t end = 0;  // Of the branch.
  uint32_t parent = 0;
  RuleRange child;
};
std::optional<CloneTail> match_clone_tail(CodeMap& code, uint32_t offset);

// `mov $15, %rax; syscall`, to which a signal handler returns.
std::vector<RuleRange> match_signal_trampolines(const CodeMap& code, CodeRange gap);

// Whether `bytes` start with the head of a PLT, which entries jump to after pushing their number.
bool is_plt_header(Bytes bytes);

}  // namespace wick
