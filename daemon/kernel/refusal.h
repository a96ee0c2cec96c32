// Why the kernel refused to load BPF programs, in a line instead of the verifier's log.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace wick {

// Hides libbpf's messages, except at the log level debug.
void quieten_libbpf();

// `what` is such as "the BPF programs". `load` calls libbpf, and returns its answer.
Result<> load_or_explain(std::string_view what, const std::function<int()>& load);

// The field, helper, tracepoint or map that libbpf's warnings blame, or else nothing.
std::string find_lack(std::string_view warnings);

}  // namespace wick
