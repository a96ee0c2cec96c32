// Code without CFI that is no ordinary function, recognised by its shape.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbolizer/unwind/x86_64/code_map.h"

namespace wick {

// The code at which the kernel starts a process. Nothing if it returns, since then it is a function that a
// linker named as the entry for want of a better one.
std::optional<RuleRange> match_process_start(CodeMap& code, uint32_t entry);

// glibc ends the FDE of clone before the system call, and starts the new thread's after the parent's `ret`.
std::optional<RuleRange> match_clone(CodeMap& code, CodeRange gap);

// `mov $15, %rax; syscall`, to which a signal handler returns.
std::vector<RuleRange> match_signal_trampolines(const CodeMap& code, CodeRange gap);

// Whether `bytes` start with the head of a PLT, which entries jump to after pushing their number.
bool is_plt_header(Bytes bytes);

}  // namespace wick
