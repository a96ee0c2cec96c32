// What Wick needs from the machine, and how to describe the machine in a profile.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace wick {

// Privilege, BTF and the kernel's version: the first that is missing, with its fix.
Result<> check_host();

Result<> check_btf();

// Asks the verifier, since securityfs is often not mounted. Passes if this process may load no program at
// all.
Result<> check_lockdown();

// `release` and `version` as uname gives them.
Result<> check_kernel_version(std::string_view release, std::string_view version);

struct HostDescription {
  std::string name;
  std::string kernel;
  std::string cpu_model;
};

HostDescription describe_host();

}  // namespace wick
