// Whether reading a program's memory from an interrupt can lock this kernel up.
//
// With CONFIG_HARDENED_USERCOPY, some kernels look up the destination of each read with find_vmap_area().
// That takes a spin lock, which the interrupted code may hold. Linux 6.1.36 and 6.3.10 stopped doing so, and
// vendors have the fix under any number. It adds no type or symbol, so a trial has to show it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/result.h"
#include "daemon/kernel/btf_types.h"

namespace wick {

struct KernelBuild {
  std::string release;  // These two as uname gives them.
  std::string version;
  std::string banner;  // /proc/version, which names the compiler.

  static KernelBuild running();
};

// How often the kernel called these functions during a trial.
struct UserCopyCalls {
  uint64_t copies = 0;   // copy_from_user_nofault
  uint64_t lookups = 0;  // find_vmap_area
};

// Reads this process's memory with BPF, and counts the calls with kprobes. It does so from a system call,
// which holds no lock, so it is safe on any kernel. It needs root.
Result<UserCopyCalls> try_user_copies();

// Runs the trial only where the version and the types leave a doubt. Fails if the kernel can lock up, or if
// that is not known, and then with the trial's error code.
Result<> check_lock_up(const KernelBuild& build, const BtfTypes& types,
                       const std::function<Result<UserCopyCalls>()>& trial = try_user_copies);

}  // namespace wick
