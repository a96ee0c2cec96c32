// What the kernel and the hardware offer, whoever asks.
#pragma once

#include <string_view>
#include <vector>

#include "daemon/diagnosis/finding.h"

namespace wick {

// The kernel's features, BTF, the limits of perf events, security modules and the PMU.
std::vector<HealthFinding> examine_machine();

// What SELinux or AppArmor has refused Wick, according to the kernel's or auditd's log.
HealthFinding find_denials(std::string_view log);

}  // namespace wick
