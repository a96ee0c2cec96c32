// What Wick needs from the machine, and how to describe the machine in a profile.
#pragma once

#include <string>

#include "base/result.h"

namespace wick {

class BtfTypes;

// Privilege, BTF and check_kernel(): the first that is missing, with its fix.
Result<> check_host();

// That it has what Wick needs, and cannot lock up.
Result<> check_kernel(const BtfTypes& types);

// Asks the verifier, since securityfs is often not mounted. Passes if this process may load no program at
// all.
Result<> check_lockdown();

struct HostDescription {
  std::string name;
  std::string kernel;
  std::string cpu_model;
};

HostDescription describe_host();

}  // namespace wick
